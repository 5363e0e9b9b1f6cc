import json

import pytest

from garbench.storage.workspace import Workspace
from garbench.tracking.mlflow_log import KIND_TAG, MlflowLog


class Place:
    """A workspace, as its user and MLflow's UI see it."""

    def __init__(self, cli, root):
        self.cli, self.root = cli, root

    def __call__(self, *arguments):
        ended = self.cli(*arguments, "--workspace", self.root)
        assert ended.status == 0, ended.err
        return ended

    def run(self, *flags):
        return self("run", "--preset", "smoke", "--format", "json", *flags)

    def board(self):
        return self("leaderboard", "--format", "json").rows

    def garbage(self, *flags):
        found = json.loads(self("gc", "--format", "json", *flags).out)
        return {each["path"]: each["reason"] for each in found}

    @property
    def mlflow(self):
        return MlflowLog(Workspace(self.root))

    def logged(self, *kinds):
        log, kinds = self.mlflow, kinds or ("method", "external")
        return {run.info.run_name: run for kind in kinds for run in log.runs(KIND_TAG, kind)}

    def delete(self, name):
        self.mlflow.client.delete_run(run_id := self.logged()[name].info.run_id)
        return run_id


@pytest.fixture
def here(cli, workspace):
    return Place(cli, workspace)


@pytest.fixture
def place(cli):
    return lambda root: Place(cli, root)

import json

import pytest

import logged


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

    def logged(self, *kinds):
        return logged.by_name(self.root, *kinds or ("method", "external"))


@pytest.fixture
def here(cli, workspace):
    return Place(cli, workspace)


@pytest.fixture
def place(cli):
    return lambda root: Place(cli, root)

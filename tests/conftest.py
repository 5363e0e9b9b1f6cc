import contextlib
import gc
import io
import json
import os
import shutil
from typing import NamedTuple

import pytest

# Before torch starts its threads, and inherited by every process that a test starts.
os.environ["OMP_NUM_THREADS"] = "1"
gc.set_threshold(100_000, 10, 10)  # as the command line does
# Tests must never write to a developer's own server or workspace.
for variable in ("MLFLOW_TRACKING_URI", "GARBENCH_WORKSPACE", "GARBENCH_IMAGES"):
    os.environ.pop(variable, None)


def pytest_addoption(parser):
    parser.addoption("--boards", type=int, default=200, help="Of each kind, to simulate ranks on.")


def pytest_collection_modifyitems(items):
    """The slow files go first, so that no worker is left with one at the end."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


def pytest_runtest_setup(item):
    os.environ["GARBENCH_MLFLOW"] = "always" if item.get_closest_marker("mlflow") else "ui"
    if item.get_closest_marker("slow") and os.environ.get("GARBENCH_SLOW") != "1":
        pytest.skip("GARBENCH_SLOW is not 1")
    if item.get_closest_marker("real_data") and not os.environ.get("GARBENCH_DATA"):
        pytest.skip("GARBENCH_DATA is not set")
    if item.get_closest_marker("pretrained") and os.environ.get("HF_HUB_OFFLINE") == "1":
        pytest.skip("HF_HUB_OFFLINE is set")
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no CUDA device")


class Ended(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        """The rows of `--format json`, by method."""
        return {row["method"]: row for row in json.loads(self.out)}


@pytest.fixture(scope="session")
def cli():
    """Runs the command line in this process."""
    from garbench.cli import main

    def run(*arguments):
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            pytest.raises(SystemExit) as ended,
        ):
            main([str(argument) for argument in arguments])
        return Ended(ended.value.code or 0, out.getvalue(), err.getvalue())

    return run


@pytest.fixture(scope="session")
def finished_workspace(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished") / "workspace"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GARBENCH_MLFLOW", "always")
        ended = cli("run", "--preset", "smoke", "--workspace", folder)
    assert ended.status == 0, ended.err
    return folder


@pytest.fixture
def workspace(finished_workspace, tmp_path):
    """A private workspace in which `garbench run --preset smoke` has finished."""
    return shutil.copytree(finished_workspace, tmp_path / "workspace")


@pytest.fixture(scope="session")
def tune():
    from garbench.planning.spec import Resources, Spec
    from garbench.runs.runner import Runner
    from garbench.storage.workspace import Workspace
    from garbench.tuning import tuner
    from garbench.tuning.request import Tuning
    from tuning.toys import TASK

    def tune(folder, *methods, task=None, **tuning):
        with Runner(
            Workspace.open(folder), resources=Resources(device="cpu"), quiet=True
        ) as runner:
            spec = Spec.parse(methods=methods, **TASK | (task or {}))
            return tuner.tune(runner, spec, Tuning.parse(**tuning))

    return tune

"""Commands leave MLflow closed while it is known to agree with the record, and only then."""

import subprocess
import sys

import pytest

from garbench.runs.history import open_mlflow
from garbench.storage.workspace import Workspace
from garbench.tracking.settled import is_settled

SMOKE = ("run", "--preset", "smoke")


@pytest.fixture
def settled(cli, workspace):
    assert not is_settled(Workspace(workspace))  # a copy's database still leads to the original
    assert cli(*SMOKE, "--workspace", workspace).status == 0
    assert is_settled(Workspace(workspace))
    return workspace


def test_repeated_commands_skip_the_slow_imports(settled):
    for command, spared in ((SMOKE, {"mlflow", "sklearn"}), (["leaderboard"], {"mlflow", "torch"})):
        python = [sys.executable, "-X", "importtime", "-m", "garbench"]
        ended = subprocess.run(
            [*python, *command, "--workspace", settled], capture_output=True, text=True, check=True
        )
        imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
        assert "garnet" in ended.stdout
        assert "pandas" in imported
        assert not imported & spared


def test_a_run_that_is_then_deleted_in_mlflow_leaves_the_board(cli, settled):
    mlflow = open_mlflow(Workspace(settled))
    [run] = (r for r in mlflow.runs("garbench.kind", "method") if "fbgan" in r.info.run_name)
    mlflow.client.delete_run(run.info.run_id)
    for _ in range(3):
        rows = cli("leaderboard", "--format", "json", "--workspace", settled).rows
        assert ("garnet" in rows, "fbgan" in rows) == (True, False)


def test_a_lost_artifact_comes_back_though_a_board_was_read_since(cli, settled):
    (lost := next(settled.glob("artifacts/*/*/artifacts/samples.png"))).unlink()
    assert cli("leaderboard", "--workspace", settled).status == 0
    assert cli(*SMOKE, "--workspace", settled).status == 0
    assert lost.exists()

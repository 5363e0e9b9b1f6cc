"""MLflow's records survive an outage and a move."""

from contextlib import ExitStack

import pytest

import logged
from garbench.runs.history import recorded_results
from garbench.storage.workspace import Workspace
from garbench.tracking.server import serve
from garbench.training.stepping import Stepper
from scale.parts import FLAGS, ONE_WHOLE_RUN, metrics, runs_of, until, weights

pytestmark = [pytest.mark.slow, pytest.mark.mlflow]


def test_the_server_goes_away_mid_run_and_comes_back(
    cli, serial, workspace, tmp_path, monkeypatch, caplog
):
    home, key, advance = Workspace.open(tmp_path / "server"), serial.keys["garnet"], Stepper.advance
    logged.client(home.root)

    with ExitStack() as server:

        def start_server(port):
            monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
            address, _ = server.enter_context(serve(home, port))
            monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
            return int(address.rpartition(":")[2])

        def disturbed(stepper):
            if stepper.method.updates == 25:
                until(lambda: runs_of(workspace, key) == [("RUNNING", [25])])
                server.close()
            if stepper.method.updates == 75:
                until(lambda: "MLflow is behind" in caplog.text)
                start_server(port)
            return advance(stepper)

        port = start_server(0)
        monkeypatch.setenv("GARBENCH_IMAGES", "all")
        monkeypatch.setattr(Stepper, "advance", disturbed)
        ended = cli("run", *FLAGS, "--methods", "garnet", "--workspace", workspace)
        assert ended.status == 0, ended.err
        assert metrics(ended.out)["garnet"] == serial.metrics["garnet"]
        assert runs_of(workspace, key) == ONE_WHOLE_RUN
    [stored] = (home.root / "artifacts").rglob("weights.safetensors")
    assert stored.read_bytes() == (workspace / "jobs" / key / stored.name).read_bytes()


def test_a_moved_workspace(cli, workspace, tmp_path):
    smoke = ("run", "--preset", "smoke", "--format", "json", "--workspace")
    before, trained = cli(*smoke, workspace), weights(workspace)
    old = logged.by_name(workspace, "method")["garnet seed 0"].info.run_id
    logged.client(workspace).set_tag(old, "mlflow.note.content", "My words")
    moved = workspace.rename(tmp_path / "50% of a näme?")

    after = cli(*smoke, moved)
    assert after.status == 0, after.err
    assert "training" not in after.err
    assert after.rows == before.rows
    assert weights(moved) == trained

    assert cli(*smoke, moved, "--methods", "garnet", "--seeds", 1).status == 0
    assert not workspace.exists()
    assert len(logged.experiments(moved)) == 2
    runs = logged.by_name(moved, "method")
    assert (len(runs), runs["garnet seed 0"].data.tags["mlflow.note.content"]) == (3, "My words")
    grids = {logged.folder(run) / "samples.png" for run in runs.values()}
    assert grids < set(moved.glob("artifacts/**/samples.png"))
    assert len(list(moved.glob("artifacts/**/weights.safetensors"))) == 3


def test_a_workspace_may_move_while_a_notebook_stays_open(workspace, tmp_path):
    before = recorded_results(Workspace.open(workspace))
    moved = workspace.rename(tmp_path / "moved")
    assert recorded_results(Workspace.open(moved)) == before != []

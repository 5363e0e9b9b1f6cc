"""MLflow is a view of the workspace's files."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from garbench.runs.history import open_mlflow
from garbench.storage.workspace import Workspace
from garbench.tracking.result_runs import ResultRuns
from garbench.tracking.server import serve
from garbench.tuning.study_log import restore_studies
from tuning.toys import Blend

pytestmark = pytest.mark.slow


def sql(database, *statements):
    with closing(sqlite3.connect(database)) as db, db:
        for statement in statements:
            db.execute(statement)


def zero_the_middle(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(100_000))


OTHER_SCHEMA = "UPDATE alembic_version SET version_num = '451aebb31d03'"
DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "zeroed": zero_the_middle,
    "half made": lambda path: sql(path, OTHER_SCHEMA, "DELETE FROM runs"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_lost_database_is_set_aside_and_rebuilt(here, tmp_path, damage):
    here("sample", "garnet", "--out", tmp_path / "outside")
    here("score", tmp_path / "outside", "--preset", "smoke")
    before = here.board()
    DAMAGE[damage](here.root / "mlflow.db")
    if damage == "half made":  # MLflow checks a path's schema only once in a process
        here.root = here.root.rename(tmp_path / "moved")
    ended = here("leaderboard", "--format", "json")
    assert (ended.rows, "It is rebuilt from the workspace" in ended.err) == (before, True)
    runs = here.logged("method", "external", "leaderboard")
    assert set(runs) == {"garnet seed 0", "fbgan seed 0", "outside", "leaderboard"}
    assert runs["outside"].data.metrics["fd"] == before["outside"]["metrics"]["fd"]["mean"]
    assert len(list(here.root.glob("set-aside/*/mlflow.db"))) == (damage != "deleted")
    assert "Warning" not in here("leaderboard").err


def test_another_mlflows_sound_database_is_left_alone(here):
    sql(here.root / "mlflow.db", OTHER_SCHEMA)
    ended = here("leaderboard", "--format", "json")
    assert ("garnet" in ended.rows, "Run `mlflow db upgrade`" in ended.err) == (True, True)
    assert not (here.root / "set-aside").exists()


def test_a_result_that_mlflow_refuses_stops_nothing(here, monkeypatch):
    def log_result(self, result, log=ResultRuns.log_result):
        assert result.method != "fbgan"
        log(self, result)

    monkeypatch.setattr(ResultRuns, "log_result", log_result)
    (here.root / "mlflow.db").unlink()
    assert "MLflow does not take fbgan seed 0" in here.run("--methods", "garnet").err
    assert ("fbgan" in here.board(), set(here.logged())) == (True, {"garnet seed 0"})


def test_a_name_that_is_not_utf_8_is_escaped(here, tmp_path):
    here("sample", "garnet", "--out", tmp_path / "out")
    here("score", tmp_path / "out", "--name", os.fsdecode(b"caf\xe9"), "--preset", "smoke")
    assert r"caf\udce9" in here.board().keys() & here.logged().keys()


def test_a_run_that_was_purged_at_once_stays_off(here):
    sql(
        here.root / "mlflow.db",
        f"DELETE FROM runs WHERE run_uuid = '{here.delete('fbgan seed 0')}'",
    )
    assert "fbgan" not in here.board()
    here.run("--methods", "fbgan")
    assert "fbgan" in here.board()


def test_an_older_copy_of_the_database_takes_nothing_off(here):
    backup = (here.root / "mlflow.db").read_bytes()
    here.run("--methods", "gan0")
    (here.root / "mlflow.db").write_bytes(backup)
    assert ("gan0" in here.board(), "gan0 seed 0" in here.logged()) == (True, True)


def test_studies_return_to_a_rebuilt_database(here, tune):
    tune(here.root, Blend, trials=2)
    (here.root / "mlflow.db").unlink()
    restore_studies(open_mlflow(Workspace(here.root)))
    assert set(here.logged("study", "trial")) == {
        "blend: win_rate",
        "blend trial 0",
        "blend trial 1",
    }


def test_a_deleted_run_stays_off_until_it_is_restored_or_asked_for(here):
    run_id = here.delete("fbgan seed 0")
    assert "fbgan" not in here.board()
    here.mlflow.client.restore_run(run_id)
    assert "fbgan" in here.board()
    here.delete("fbgan seed 0")
    here.run("--methods", "garnet")
    (here.root / "mlflow.db").unlink()
    assert ("fbgan" in here.board(), set(here.logged())) == (False, {"garnet seed 0"})
    assert "training" not in here.run("--methods", "fbgan").err
    assert "fbgan" in here.board()


def test_the_next_run_does_not_bring_a_deleted_experiment_back(here):
    [experiment] = here.mlflow.experiments()
    here.mlflow.client.delete_experiment(experiment.experiment_id)
    here.run("--methods", "gan0")
    assert set(here.board()) == {"gan0", "real", "real-top", "real-blurred"}
    assert set(here.logged()) == {"gan0 seed 0"}


def test_a_server_pools_a_teams_results_and_is_sent_only_what_is_run(
    here, place, tmp_path, monkeypatch
):
    colleague, home = (
        place(shutil.copytree(here.root, tmp_path / "hers")),
        place(tmp_path / "server"),
    )
    Workspace.open(home.root)
    assert home.logged() == {}
    with serve(Workspace(home.root), 0) as (address, _):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        here.run("--methods", "gan0", "--seeds", 0)
        colleague.run("--methods", "gan0", "--seeds", 1)
        assert here.board()["gan0"]["seeds"] == colleague.board()["gan0"]["seeds"] == [0, 1]
        assert set(place(tmp_path / "new").board()).isdisjoint({"garnet", "fbgan"})
        here("export", tmp_path / "earlier.json")
        here("import", tmp_path / "earlier.json")
        assert "fbgan" in place(tmp_path / "new").board()
        colleague.delete("gan0 seed 0")
        assert here.board()["gan0"]["seeds"] == [1]
    ended = colleague("leaderboard", "--format", "json")
    assert "Going by the workspace's files alone" in ended.err
    assert {"garnet", "gan0"} < set(ended.rows)


def test_no_path_in_a_database_is_obeyed(here, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "leaderboard.md").write_text("mine")
    sql(
        here.root / "mlflow.db",
        f"UPDATE experiments SET artifact_location = '{outside}'",
        f"UPDATE runs SET artifact_uri = '{outside}'",
        f"""CREATE TRIGGER stubborn AFTER UPDATE OF artifact_uri ON runs BEGIN
        UPDATE runs SET artifact_uri = '{outside}'; END""",
    )
    here.run("--methods", "gan0")
    here("report", "--out", tmp_path / "report")
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"leaderboard.md": "mine"}
    assert "gan0" in next(here.root.glob("artifacts/*/*/artifacts/leaderboard.md")).read_text(
        "utf-8"
    )


def test_nor_is_a_boards_key(here):
    before = here.board()
    sql(here.root / "mlflow.db", "UPDATE experiment_tags SET value = '../../outside'")
    assert here.run().rows == here.board() == before
    assert [path.name for path in here.root.parent.iterdir()] == ["workspace"]


def test_nor_is_a_link_in_a_workspace(here, tmp_path):
    [key] = here.board()["garnet"]["runs"]
    shutil.rmtree(here.root / "jobs" / key)
    (tmp_path / "outside").mkdir()
    (here.root / "jobs" / key).symlink_to(tmp_path / "outside")
    ended = here.cli("run", "--preset", "smoke", "--workspace", here.root)
    assert (ended.status, "If it is a link, remove it" in ended.err) == (2, True)
    assert list((tmp_path / "outside").iterdir()) == []


def test_nor_is_an_attributes_name(here, tmp_path, monkeypatch):
    from garbench_builtin.datasets.digits import Digits

    def load(self, load=Digits.load):
        corpus = load(self)
        corpus.attributes["../x"] = corpus.attributes["small"]
        return corpus

    monkeypatch.setattr(Digits, "load", load)
    monkeypatch.setattr(Digits, "attributes", lambda _: ["small", "../x"])
    task = ("--attr", "../x,small", "--conditional", "--metrics", "win_rate")
    row = here.run("--methods", "oversample", *task).rows["oversample"]
    here("sample", "oversample", "--n", 200, "--out", out := tmp_path / "a" / "out")
    assert [path.name for path in out.parent.iterdir()] == ["out"]
    assert {path.name for path in out.iterdir()} == {"%2E%2E%2Fx", "small"}
    scored = here("score", out, "--preset", "smoke", "--format", "json", *task).rows["out"]
    assert scored["metrics"] == row["metrics"]

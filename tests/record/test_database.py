"""MLflow is a view of the workspace's files."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import logged
from garbench.storage.results import Point
from garbench.storage.workspace import Workspace
from garbench.tracking.experiment import Experiment
from garbench.tracking.runs import Run
from garbench.tracking.server import serve
from garbench.tracking.writer import Writer
from garbench.tuning.study_file import studies
from garbench.tuning.study_log import log_study
from tuning.toys import Blend

pytestmark = [pytest.mark.slow, pytest.mark.mlflow]


def sql(database, *statements):
    with closing(sqlite3.connect(database)) as db, db:
        for statement in statements:
            db.execute(statement)


def zero_the_middle(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(100_000))


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "zeroed": zero_the_middle,
    "runs untagged": lambda path: sql(path, "DELETE FROM tags"),
    "experiments untagged": lambda path: sql(path, "DELETE FROM experiment_tags"),
    "runs deleted": lambda path: sql(path, "UPDATE runs SET lifecycle_stage = 'deleted'"),
    "runs purged": lambda path: sql(path, "DELETE FROM runs"),
    "experiments deleted": lambda path: [
        logged.client(path.parent).delete_experiment(each.experiment_id)
        for each in logged.experiments(path.parent).values()
    ],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_nothing_done_to_mlflow_changes_the_board_or_the_garbage(here, damage):
    before = here.run().rows
    DAMAGE[damage](here.root / "mlflow.db")
    assert (here.board(), here.garbage("--unfinished")) == (before, {})
    ended = here.run("--methods", "garnet")
    assert (here.board(), here.garbage("--unfinished")) == (before, {})
    assert "MLflow is behind" not in ended.err
    assert ("is made anew" in ended.err) == (damage in ("deleted", "emptied", "cut", "zeroed"))
    # Each run is there again, once, unless no tag tells the old experiments from a user's.
    found = logged.runs(here.root, "row", "method")
    assert {logged.name(run) for run in found} == {*before, "garnet seed 0", "fbgan seed 0"}
    assert len(found) == 7 * (2 if damage == "experiments untagged" else 1)
    for run in (run for run in found if logged.name(run) == "garnet"):
        fd = before["garnet"]["metrics"]["fd"]["mean"]
        assert (run.data.metrics["fd"], run.data.tags["seeds"]) == (pytest.approx(fd, 1e-5), "[0]")


def test_another_mlflows_sound_database_is_left_alone(here):
    sql(here.root / "mlflow.db", "UPDATE alembic_version SET version_num = '451aebb31d03'")
    ended = here.run("--methods", "gan0")
    assert ("gan0" in here.board(), "out-of-date database schema" in ended.err) == (True, True)
    assert not (here.root / "set-aside").exists()


def test_a_result_that_mlflow_refuses_stops_nothing(here, monkeypatch):
    def put(self, run, put=Experiment.put):
        assert not run.name.startswith("gan0")
        return put(self, run)

    with monkeypatch.context() as patch:
        patch.setattr(Experiment, "put", put)
        assert "MLflow is behind" in here.run("--methods", "gan0,gan1").err
    assert ("gan0" in here.board(), "gan1 seed 0" in here.logged()) == (True, True)
    here.run("--methods", "gan1")
    assert "gan0 seed 0" in here.logged()


def test_repeated_commands_skip_the_slow_imports(here):
    here.run()  # a copy's database still leads to the original
    smoke = ("run", "--preset", "smoke")
    for command, spared in ((smoke, {"mlflow", "sklearn"}), (["leaderboard"], {"mlflow", "torch"})):
        python = [sys.executable, "-X", "importtime", "-m", "garbench"]
        ended = subprocess.run(
            [*python, *command, "--workspace", here.root],
            capture_output=True,
            text=True,
            check=True,
        )
        imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
        assert "garnet" in ended.stdout
        assert "pandas" in imported
        assert not imported & spared


def test_a_lost_artifact_comes_back(here):
    here.run()
    (lost := logged.folder(here.logged()["garnet seed 0"]) / "samples.png").unlink()
    here.run("--methods", "gan0")
    assert lost.exists()


def test_a_lost_result_is_imported_from_mlflow_only_on_request(here):
    before = here.board()
    shutil.rmtree(here.root / "results")
    assert here.board() == {}
    assert here("import", "--mlflow").out == "Imported 5 result(s); 0 were here already.\n"
    assert here.board() == before


def test_a_name_that_is_not_utf_8_is_escaped(here, tmp_path):
    here("sample", "garnet", "--out", tmp_path / "out")
    here("score", tmp_path / "out", "--name", os.fsdecode(b"caf\xe9"), "--preset", "smoke")
    assert r"caf\udce9" in here.board().keys() & here.logged().keys()


def test_studies_return_to_a_rebuilt_database_with_their_options_and_their_best(here, tune):
    [study] = tune(here.root, Blend, trials=2).studies
    (here.root / "mlflow.db").unlink()
    log_study(mlflow := Writer(Workspace(here.root)), *studies(mlflow.workspace))
    assert mlflow.flush()
    runs = here.logged("study", "trial")
    assert set(runs) == {"blend: win_rate", "blend trial 0", "blend trial 1"}
    for trial in study.trials:
        tags = runs[f"blend trial {trial.number}"].data.tags
        assert ("best" in tags) == (trial == study.best)
        assert all(f"{name}=" in tags["options"] for name in trial.options)


def test_a_team_pools_its_seeds_by_import_and_a_server_catches_up(
    here, place, tmp_path, monkeypatch
):
    colleague = place(shutil.copytree(here.root, tmp_path / "hers"))
    logged.client((home := Workspace.open(tmp_path / "server")).root)
    with serve(home, 0) as (address, _):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        here.run("--methods", "gan0", "--seeds", 0)
        colleague.run("--methods", "gan0", "--seeds", 1)
        assert here.board()["gan0"]["seeds"] == [0]
        assert set(here.logged()) == {"gan0 seed 0", "gan0 seed 1"}  # only what was run
        here("import", "--mlflow")
        assert here.board()["gan0"]["seeds"] == [0, 1]
        rows = (run for run in logged.runs(here.root, "row") if logged.name(run) == "gan0")
        assert sorted(run.data.tags["seeds"] for run in rows) == ["[0, 1]", "[1]"]

        here("remove", "gan0")
        rows = (run for run in logged.runs(here.root, "row") if logged.name(run) == "gan0")
        assert ([run.data.tags["seeds"] for run in rows], len(here.logged())) == (["[1]"], 2)
        here("import", "--mlflow")
        assert "gan0" not in here.board()

        here("export", tmp_path / "earlier.json")
        here("import", tmp_path / "earlier.json")
        (new := place(tmp_path / "new"))("import", "--mlflow")
        assert ("fbgan" in new.board(), new.board()["gan0"]["seeds"]) == (True, [0, 1])

    assert "It will catch up" in colleague.run("--methods", "gan1", "--steps", 2).err
    assert "Warning" not in colleague("leaderboard").err
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    with serve(home, int(address.rpartition(":")[2])):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        colleague.run("--methods", "gan0", "--seeds", 1)  # on another board
        assert "gan1 seed 0" in here.logged()


def test_a_board_that_was_never_sent_stays_off_a_server(here, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/shared.db")
    monkeypatch.chdir(tmp_path)
    for command in ("remove fbgan", "remove --undo fbgan", "report --out report"):
        here(*command.split())
    assert logged.experiments(here.root) == {}


def test_a_row_keeps_the_metrics_that_a_later_command_did_not_ask_for(here):
    here.run("--metrics", "win_rate")
    recall = here.board()["garnet"]["metrics"]["recall"]["mean"]
    assert here.logged("row")["garnet"].data.metrics["recall"] == pytest.approx(recall, 1e-5)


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


def test_a_long_curve_is_completed_after_an_outage_between_its_chunks(tmp_path, monkeypatch):
    store = type(logged.client(tmp_path)._tracking_client.store)

    def put():
        return Writer(Workspace.open(tmp_path)).experiment("0" * 16, "board").put(run)

    def away_later(self, run_id, metrics, *more, log_batch=store.log_batch, **rest):
        if metrics[-1].step > 1000:
            raise ConnectionError("away")
        log_batch(self, run_id, metrics, *more, **rest)

    run = Run("a", "method", "long", curves=[Point("loss", step, 0.5) for step in range(1500)])
    with monkeypatch.context() as patch:
        patch.setattr(store, "log_batch", away_later)
        with pytest.raises(ConnectionError):
            put()
    history = logged.client(tmp_path).get_metric_history(put(), "loss")
    assert sorted(point.step for point in history) == list(range(1500))


def test_a_trials_curves_move_with_the_workspace(tune, tmp_path):
    def curves(root):
        client = logged.client(root)
        return {
            (name, metric, point.step, point.value)
            for name, run in logged.by_name(root, "trial").items()
            for metric in run.data.metrics
            for point in client.get_metric_history(run.info.run_id, metric)
        }

    tune(root := tmp_path / "old", Blend, trials=2)
    before, moved = curves(root), Workspace.open(root.rename(tmp_path / "new"))
    log_study(mlflow := Writer(moved), *studies(moved))
    assert mlflow.flush()
    assert len({step for _, _, step, _ in before}) > 1
    assert curves(moved.root) == before

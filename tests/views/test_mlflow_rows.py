"""A board's rows in MLflow."""

import math

import pytest

import logged
from boards import board_with, seeds
from garbench.runs.mlflow_view import MlflowView
from garbench.storage import record
from garbench.storage.workspace import TRACEBACK, Workspace

pytestmark = pytest.mark.mlflow


@pytest.fixture
def add(tmp_path):
    def add(results):
        for result in results:
            record.add(workspace, result)
        assert MlflowView(workspace).show(board.key for board in record.boards(workspace))
        return logged.by_name(tmp_path, "row") if len(record.boards(workspace)) == 1 else None

    workspace = Workspace.open(tmp_path)
    return add


def test_a_row_has_its_mean_and_its_rank_and_keeps_its_address(add, tmp_path):
    before = add([*seeds("a", [0.6, 0.7]), *seeds("b", [0.5])])
    assert (before["a"].data.metrics["win_rate"], before["a"].data.metrics["rank"]) == (0.65, 1)
    assert before["a"].inputs.dataset_inputs[0].dataset.name == "utzap · open"

    after = add(seeds("b", [0.5, 0.99, 0.99]))
    assert [after[name].data.metrics["rank"] for name in "ba"] == [1, 2]
    assert [after[name].info.run_id for name in "ab"] == [before[name].info.run_id for name in "ab"]
    seed = logged.by_name(tmp_path, "method")["b seed 2"]
    assert seed.info.experiment_id != after["b"].info.experiment_id
    assert seed.info.run_id in after["b"].data.tags["mlflow.note.content"]
    # Nobody watched them, so none claims a duration.
    assert {run.info.end_time for run in (seed, *after.values())} == {None}


def test_a_row_whose_seed_failed_says_why_and_loses_its_rank(add):
    add(seeds("a", [0.6]))
    failed = seeds("a", [0.6, 0.7])[1].model_copy(update={"error": "diverged", "measurements": {}})
    row = add([failed])["a"]
    assert (row.info.status, row.data.tags["error"]) == ("FAILED", "diverged (seed 1)")
    assert row.info.run_name == "† 0.600 a"
    assert math.isnan(row.data.metrics["rank"])
    row = add(seeds("a", [0.6, 0.7]))["a"]
    assert (row.info.status, row.data.metrics["rank"]) == ("FINISHED", 1)
    assert "error" not in row.data.tags


def test_a_new_board_renames_its_neighbour_but_nothing_that_a_user_wrote(add, tmp_path):
    def names():
        return {name for name in logged.experiments(tmp_path) if not name.startswith("Seeds")}

    add(seeds("a", [0.6]))
    assert names() == {"utzap · open · quick"}
    [seed] = logged.runs(tmp_path, "method")
    add(seeds("a", [0.6], board=board_with(preferences="human")))
    assert names() == {"utzap · open · quick · proxy", "utzap · open · quick · human"}

    first, client = (
        logged.experiments(tmp_path)["utzap · open · quick · proxy"],
        logged.client(tmp_path),
    )
    assert "First by win_rate: a." in first.tags["mlflow.note.content"]
    client.rename_experiment(first.experiment_id, "Mine")
    client.set_experiment_tag(first.experiment_id, "mlflow.note.content", "My words")
    client.update_run(seed.info.run_id, name="My run")
    add(seeds("b", [0.9]))
    assert logged.experiments(tmp_path)["Mine"].tags["mlflow.note.content"] == "My words"
    assert client.get_run(seed.info.run_id).info.run_name == "My run"


def test_a_rank_that_the_seeds_cannot_settle_is_a_range(add):
    rows = add([*seeds("a", [0.6, 0.7]), *seeds("b", [0.55, 0.7])])
    assert [rows[name].data.tags["ranks"] for name in "ab"] == ["1–2", "1–2"]
    assert [rows[name].info.run_name for name in "ab"] == ["[1–2] 0.650 a", "[1–2] 0.625 b"]


@pytest.mark.parametrize("server", [False, True])
def test_a_seed_that_later_succeeds_loses_its_traceback(tmp_path, monkeypatch, server):
    def traceback_after(result):
        record.add(workspace, result)
        (view := MlflowView(workspace)).send(result)
        assert view.show([result.board.key])
        [run] = logged.runs(workspace.root, "method")
        return "".join(path.read_text() for path in logged.folder(run).glob(TRACEBACK))

    monkeypatch.chdir(tmp_path)
    if server:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/server.db")
        monkeypatch.setenv("GARBENCH_IMAGES", "all")
    workspace, [sound] = Workspace.open(tmp_path / "w"), seeds("a", [0.6])
    workspace.job(sound.key).mkdir(parents=True)
    (workspace.job(sound.key) / TRACEBACK).write_text("Boom")
    assert traceback_after(sound.model_copy(update={"error": "x", "measurements": {}})) == "Boom"
    assert traceback_after(sound) == "A later attempt succeeded.\n" * server

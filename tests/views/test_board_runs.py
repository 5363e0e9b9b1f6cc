"""A board's runs in MLflow."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boards import board_with, seeds
from garbench.runs.history import refresh
from garbench.storage import record
from garbench.storage.workspace import Workspace
from garbench.tracking.board_runs import ascending
from garbench.tracking.result_runs import ResultRuns


@pytest.fixture
def mlflow(tmp_path):
    return ResultRuns(Workspace.open(tmp_path))


def add(mlflow, results):
    for result in results:
        record.add(mlflow.workspace, result)
    refresh(mlflow, results[0].board.key)


def by_name(mlflow):
    runs = mlflow.runs_in(mlflow.experiments()[-1])
    return {run.info.run_name: run for run in sorted(runs, key=lambda run: run.info.start_time)}


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.none() | st.integers(1, 19), max_size=19))
def test_starts_always_rise_and_then_stay(had):
    starts = ascending(had, 0, 20)
    assert (len(starts), [0, *starts, 20]) == (len(had), sorted({0, *starts, 20}))
    assert ascending(starts, 0, 20) == starts


def test_rows_carry_the_means_in_rank_order_as_results_come_and_go(mlflow):
    add(mlflow, [*seeds("a", [0.6, 0.7]), *seeds("b", [0.5])])
    before = by_name(mlflow)
    assert list(before)[:3] == ["leaderboard", "a", "b"]
    assert (before["a"].data.metrics["win_rate"], before["a"].data.tags["rank"]) == (0.65, "1")
    assert before["a"].inputs.dataset_inputs[0].dataset.name == "utzap · open"

    add(mlflow, seeds("b", [0.5, 0.99, 0.99]))
    after = by_name(mlflow)
    assert list(after)[:3] == ["leaderboard", "b", "a"]
    assert after["a"].info.run_id == before["a"].info.run_id
    assert after["b seed 0"].data.tags["mlflow.parentRunId"] == after["b"].info.run_id

    for name in ("a seed 0", "a seed 1", "b"):
        mlflow.client.delete_run(after[name].info.run_id)
    refresh(mlflow)
    assert set(by_name(mlflow)) == {"leaderboard", "b", "b seed 0", "b seed 1", "b seed 2"}


def test_a_new_board_renames_its_neighbour_but_nothing_that_a_user_wrote(mlflow):
    def names():
        return [each.name for each in reversed(mlflow.experiments())]

    add(mlflow, seeds("a", [0.6]))
    assert names() == ["utzap · open · quick"]
    add(mlflow, seeds("a", [0.6], board=board_with(preferences="human")))
    assert names() == ["utzap · open · quick · proxy", "utzap · open · quick · human"]

    first = mlflow.experiments()[-1]
    assert "First by win_rate: a." in first.tags["mlflow.note.content"]
    mlflow.client.rename_experiment(first.experiment_id, "Mine")
    mlflow.client.set_experiment_tag(first.experiment_id, "mlflow.note.content", "My words")
    mlflow.client.update_run(by_name(mlflow)["a seed 0"].info.run_id, name="My run")
    add(mlflow, seeds("b", [0.9]))
    assert (names()[0], mlflow.experiments()[-1].tags["mlflow.note.content"]) == (
        "Mine",
        "My words",
    )
    assert "My run" in by_name(mlflow)


def test_a_rank_that_the_seeds_cannot_settle_is_marked(mlflow):
    add(mlflow, [*seeds("a", [0.6, 0.7]), *seeds("b", [0.55, 0.7])])
    assert [by_name(mlflow)[name].data.tags["rank"] for name in "ab"] == ["1–2", "1–2"]

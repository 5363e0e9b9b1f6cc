"""What makes a board's numbers doubtful is said in every view of them."""

import pytest

import logged
from boards import BOARD, board_with, leaderboard, seeds
from garbench.reporting.boards.captions import doubts
from garbench.runs.mlflow_view import MlflowView
from garbench.storage import record
from garbench.storage.results import Board
from garbench.storage.workspace import Workspace

OF_BOARD, OF_ROW = "The judge is a coin.", "The samples are too few."


def doubted():
    board = board_with(doubts=[OF_BOARD])
    results = [*seeds("a", [0.6, 0.7], board=board), *seeds("b", [0.5, 0.6], board=board)]
    results[0].measurements["m"].warnings = [OF_ROW]
    return results


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace.open(tmp_path / "w")
    for result in doubted():
        record.add(workspace, result)
    return workspace


@pytest.mark.parametrize("command", ["leaderboard", "compare"])
@pytest.mark.parametrize("form", ["table", "json", "csv", "md", "latex"])
def test_every_format_has_the_doubts(cli, workspace, command, form):
    shown = " ".join(cli(command, "--workspace", workspace.root, "--format", form).out.split())
    assert OF_BOARD in shown
    assert OF_ROW in shown


def test_a_report_has_them_in_each_file(cli, workspace, tmp_path):
    cli("report", "--workspace", workspace.root, "--out", tmp_path / "r")
    for name in ("index.html", "tables.md", "tables.tex"):
        text = (tmp_path / "r" / name).read_text()
        assert OF_BOARD in text
        assert OF_ROW in text


@pytest.mark.mlflow
def test_mlflow_has_them_on_the_experiment_the_rows_and_the_seeds(workspace):
    assert MlflowView(workspace).show([doubted()[0].board.key])
    note = logged.experiments(workspace.root)["utzap · open · quick"].tags["mlflow.note.content"]
    assert OF_BOARD in note.partition("\n")[0]
    for kind, a, b in [("row", "a", "b"), ("method", "a seed 0", "a seed 1")]:
        runs = logged.by_name(workspace.root, kind)
        assert runs[a].data.tags["doubts"] == f"{OF_BOARD} {OF_ROW}"
        assert runs[b].data.tags["doubts"] == OF_BOARD


def test_a_warning_names_its_rows_unless_it_holds_for_all():
    assert doubts(leaderboard(*doubted())) == [OF_BOARD, f"a: {OF_ROW}"]
    assert doubts(leaderboard(*doubted()[:2])) == [OF_BOARD, OF_ROW]


def test_a_board_that_was_stored_without_doubts_gets_those_of_its_judge():
    judge = {"name": "cnn", "weights": "x", "accuracy": 0.53, "tested_on": 40, "unit": "pairs"}
    stored = BOARD.model_dump(exclude={"doubts"}) | {"rankers": {"judge": judge, "proxy": judge}}
    few, wrong = (board := Board(**stored)).doubts
    assert "40 are held out" in few
    assert "judge for 'open' is 53.0% right" in wrong
    assert Board(**board.model_dump()) == board
    judge |= {"accuracy": 0.8, "tested_on": 400}
    assert Board(**stored).doubts == []

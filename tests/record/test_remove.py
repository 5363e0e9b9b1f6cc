"""`garbench remove`."""

import shlex

import pytest

import logged


@pytest.mark.mlflow
def test_a_row_leaves_every_view_and_comes_back_whole(here, tmp_path):
    here.run("--methods", "fbgan", "--seeds", 1)
    board, runs = here.board(), logged.by_name(here.root, "row", "method")
    ended = here("remove", "fbgan")
    assert ended.out == "Removed fbgan seed 0\nRemoved fbgan seed 1\n"
    assert "fbgan" not in here.board()
    assert not any("fbgan" in run.info.run_name for run in logged.runs(here.root))

    here(*shlex.split(ended.err.rpartition("garbench ")[2]))
    assert here.board() == board
    back = logged.by_name(here.root, "row", "method")
    assert {k: v.info.run_id for k, v in back.items()} == {
        k: v.info.run_id for k, v in runs.items()
    }
    assert (logged.folder(back["fbgan seed 0"]) / "weights.safetensors").exists()

    here("remove", "fbgan seed 0")
    assert here.board()["fbgan"]["seeds"] == [1]
    here("import", "--mlflow")
    (here.root / "mlflow.db").unlink()
    here.run("--methods", "garnet")
    assert set(here.logged()) == {"garnet seed 0", "fbgan seed 1"}
    assert "training" not in here.run("--methods", "fbgan").err
    assert here.board()["fbgan"]["seeds"] == [0, 1]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["garnet", "fbgn"], "Did you mean 'fbgan'?"),
        ([], "Name some rows, or else give --all. There are: fbgan, garnet"),
        (["garnet", "--undo"], "Nothing is removed"),
    ],
)
def test_a_mistake_removes_nothing(here, words, said):
    board, ended = here.board(), here.cli("remove", *words, "--workspace", here.root)
    assert (ended.status, said in ended.err, here.board()) == (2, True, board)


def test_a_name_on_two_boards_is_not_guessed_at(here):
    key = here.run("--methods", "fbgan", "--steps", 2).rows["fbgan"]["board"]["key"]
    ended = here.cli("remove", "fbgan", "--workspace", here.root)
    assert (ended.status, "That fits 2 boards" in ended.err) == (2, True)
    assert here("remove", "fbgan", "--board", key[:8]).out == "Removed fbgan seed 0\n"
    assert here.board()["fbgan"]["board"]["key"] != key

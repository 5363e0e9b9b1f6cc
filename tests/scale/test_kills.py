"""A first run, killed at nine moments, and each time run again."""

import json

import pytest

from scale.parts import FLAGS, ONE_WHOLE_RUN, metrics, runs_of, weights

pytestmark = [pytest.mark.slow, pytest.mark.mlflow]


@pytest.fixture(scope="module")
def counts():
    """How many files and SQL statements a whole run writes, once that is known."""
    return {}


# Fewer fall within MLflow's statements, since no number is kept there alone.
@pytest.mark.parametrize(
    ("kind", "tenth"), [("file", n) for n in (0, 1, 3, 5, 7, 9)] + [("sql", n) for n in (1, 6, 9)]
)
def test_a_kill_costs_no_number(start, cli, serial, tmp_path, counts, kind, tenth):
    if not counts:
        whole = start("--methods", "garnet", "--workspace", tmp_path / "whole", kill_at=("none", 0))
        assert whole.status() == 0, whole.read("err")
        counts |= json.loads(whole.read("counts"))
    flags = ("--methods", "garnet", "--workspace", workspace := tmp_path / "workspace")
    killed = start(*flags, kill_at=(kind, 1 + counts[kind] * tenth // 10))
    assert killed.status() == -9, killed.read("err")

    ended = cli("run", *FLAGS, *flags)
    assert ended.status == 0, ended.err
    assert "rebuilt" not in ended.err
    unbroken = {name: values for name, values in serial.metrics.items() if name != "fbgan"}
    board = cli("leaderboard", "--format", "json", "--workspace", workspace).out
    assert metrics(ended.out) == metrics(board) == unbroken
    key = serial.keys["garnet"]
    assert (weights(workspace), runs_of(workspace, key)) == (
        {key: serial.weights[key]},
        ONE_WHOLE_RUN,
    )

"""Several boards as one, and a board's two directions."""

import json
from statistics import fmean, variance

import pytest
from scipy.stats import t

import garbench
import logged
from boards import board_with, result
from garbench.reporting.boards.captions import doubts
from garbench.reporting.boards.comparisons import compare
from garbench.reporting.boards.leaderboard import make_leaderboards
from garbench.reporting.boards.pooling import pooled
from garbench.runs.mlflow_view import MlflowView
from garbench.storage import record
from garbench.storage.results import Measurement
from garbench.storage.workspace import Workspace

SCORE = "win_rate_at_budget"
BOARDS = {
    way + attr: board_with(attr=way + attr, votes=100, base="flow 0", drift="kl")
    for attr in ("open", "pointy")
    for way in ("", "not-")
}
OPEN, POINTY = BOARDS["open"], BOARDS["pointy"]
BASE = {"": 0.48, "not-": 0.52}


def runs(method, board, win_rates, **more):
    """The later half are on the board of the opposite attribute."""
    found = []
    for seed, win_rate in enumerate(win_rates):
        way = "not-" * (2 * seed >= len(win_rates))
        run = result(method, win_rate, seed, board=BOARDS[way + board.attr], **more)
        run.key = f"{run.key[:8]}{board.key[:8]}"
        values = {"kl": 2, "optimum/preference/0": BASE[way]}
        run.measurements["kl"] = Measurement(version="1", values=values, directions={"kl": "lower"})
        found.append(run)
    return found


def pool(*results, published=()):
    return pooled(make_leaderboards(results, published), "both")


def by_name(board):
    return {row.label: row for row in board.rows}


A = [*runs("a", OPEN, [0.9, 0.7, 0.6, 0.62]), *runs("a", POINTY, [0.8, 0.6, 0.7, 0.9, 0.7, 0.8])]
B = [
    *runs("b", OPEN, [0.87, 0.68, 0.57, 0.6]),
    *runs("b", POINTY, [0.78, 0.57, 0.68, 0.87, 0.68, 0.78]),
]


def test_tasks_weigh_the_same_and_only_the_draws_within_a_direction_vary():
    a = by_name(pool(*A, *B))["a"].metrics
    assert [a[f"{SCORE}/{task}"].mean for task in ("open", "pointy")] == pytest.approx(
        [0.705, 0.75]
    )
    strata = [[0.9, 0.7], [0.6, 0.62], [0.8, 0.6, 0.7], [0.9, 0.7, 0.8]]
    terms = [(variance(each) / len(each) / 16, len(each) - 1) for each in strata]
    total = sum(term for term, _ in terms)
    freedom = total**2 / sum(term**2 / own for term, own in terms)
    wanted = t.interval(0.95, freedom, fmean(map(fmean, strata)), total**0.5)
    assert a[SCORE] == pytest.approx((0.7275, *wanted))


def test_the_luck_of_a_draw_cancels():
    a, b = (board := pool(*A, *B)).rows
    assert a.metrics[SCORE].low < b.metrics[SCORE].mean
    assert (a.ranks, b.ranks, compare(board)[0].verdict) == ((1, 1), (2, 2), "worse")


def test_a_direction_without_its_opposite_makes_every_board_a_task():
    board = pool(*(run for run in A if run.board.attr != "not-pointy"))
    assert list(board.parts) == [f"{SCORE}/{task}" for task in ("open", "not-open", "pointy")]
    assert board.best.metrics[SCORE].mean == pytest.approx((0.8 + 0.61 + 0.7) / 3)


def test_a_row_needs_every_run_that_is_due():
    [row] = pooled(make_leaderboards(A), "both", runs=12).rows
    assert (row.rank, row.missing_runs) == (None, 2)


def test_one_poor_run_is_not_hidden_by_the_others():
    ends = {"real": 100, "real-blurred": 1100}
    real = [
        result(n, 0.5, None, board=OPEN, kind="reference", values={"fd": ends[n]}) for n in ends
    ]
    own = runs("a", OPEN, [0.9] * 4)
    for run, fd in zip(own, (700, 200, 200, 200), strict=True):
        run.measurements["m"].values["fd"] = fd
    assert [*pool(*own, *real).best.scores[SCORE].values()] == [0.48, 0.9, 0.9, 0.9]


def test_a_flagged_or_failed_run_counts_for_no_more_than_the_base_of_its_direction():
    shoes = runs("c", OPEN, [0.99, 0.3, 0.9, 0.9])
    for run in shoes[:2]:
        run.measurements["m"].flags = ["collapsed"]
    shoes[3] = shoes[3].model_copy(update={"error": "diverged", "measurements": {}})
    board = pool(*A, *shoes, *runs("c", POINTY, [0.7] * 6))
    row = by_name(board)["c"]
    assert [*row.scores[f"{SCORE}/open"].values()] == [0.48, 0.3, 0.9, 0.52]
    assert (row.rank, row.flagged_runs) == (2, 3)
    assert doubts(board)[0].startswith("c: 3 of 10 runs are flagged or failed")


def test_from_scratch_the_real_images_stand_for_the_base():
    boards = board_with(), board_with(attr="sporty")
    rows = [
        result("a", 0.9, board=boards[0], flags=["collapsed"]),
        result("a", 0.8, board=boards[1]),
    ]
    real = [result("real", 0.5, None, board=board, kind="reference") for board in boards]
    assert pool(*rows, *real).best.metrics["win_rate"].mean == 0.65


@pytest.mark.parametrize(("kept", "missing"), [(slice(1, None), 1), (slice(4), 6)])
def test_a_row_that_lacks_runs_is_listed_but_not_ranked(kept, missing):
    b, a = pool(*A[kept], *B).rows
    assert (b.ranks, a.rank, a.flags, a.missing_runs) == ((1, 1), None, ["partial"], missing)
    assert f"{SCORE}/open" in a.metrics


def test_further_seeds_take_no_published_rows_rank():
    more = result("a", 0.7, 9, board=OPEN).model_copy(update={"measurements": A[0].measurements})
    assert [row.rank for row in pool(*A, more, published=B).rows] == [1, 2]


def test_a_row_is_known_by_its_options_whichever_of_them_were_defaults():
    def on(board, rate, default):
        own = {"unkeyed": ["rate"]} if rate == default else {"variant": f"rate={rate}"}
        return runs("a", board, [rate] * 4, options={"rate": rate}, **own)

    both = pool(*(r for rate in (0.6, 0.7) for r in on(OPEN, rate, 0.6) + on(POINTY, rate, 0.7)))
    assert [set(row.scores[SCORE].values()) for row in both.rows] == [{0.7}, {0.6}]
    [at_defaults] = pool(*on(OPEN, 0.6, 0.6), *on(POINTY, 0.7, 0.7)).rows
    assert at_defaults.rank == 1
    edited = pool(*runs("a", OPEN, [0.6] * 4), *runs("a", POINTY, [0.6] * 4, code="other"))
    assert [row.rank for row in edited.rows] == [None, None]


def test_boards_that_different_metrics_rank_do_not_pool():
    with pytest.raises(garbench.InputError, match=r"by win_rate_at_budget; .* by win_rate"):
        pool(*A, result("a", 0.5))


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace.open(tmp_path / "w")
    for each in (*A, *B):
        record.add(workspace, each)
    return workspace


def test_compare_answers_over_the_boards_that_are_named(cli, workspace):
    def verdicts(*flags):
        ended = cli("compare", "a", "b", *flags, "--workspace", workspace.root, "--format", "json")
        return [(each["metric"], each["verdict"]) for each in json.loads(ended.out)]

    over_both = verdicts("--attr", "open,pointy")
    assert over_both[0] == (SCORE, "better")
    assert [metric for metric, _ in over_both[1:]] == [f"{SCORE}/open", f"{SCORE}/pointy"]
    two = verdicts("--board", OPEN.key, "--board", POINTY.key)
    assert two == over_both
    assert verdicts("--pool") == verdicts("--attr", ",".join(BOARDS)) != over_both
    assert [metric for metric, _ in verdicts("--attr", "open,pointy", "--no-pool")].count(
        SCORE
    ) == 2
    in_python = garbench.compare("a", "b", attr=["open", "pointy"], workspace=workspace.root)
    assert in_python["difference"][0] == pytest.approx((0.025 + 0.07 / 3) / 2)


def test_every_view_renders_it(cli, workspace, tmp_path):
    flags = "--pool", "--workspace", workspace.root
    for form in ("table", "md", "latex"):
        shown = cli("leaderboard", *flags, "--format", form).out
        assert all(text in shown for text in ("Open", "Pointy", "0.705", "0.750")), shown
    assert f"{SCORE}/open_low" in cli("leaderboard", *flags, "--format", "csv").out
    [single, *_], [row, _] = (
        json.loads(cli("leaderboard", *own, "--format", "json").out) for own in (flags[1:], flags)
    )
    assert row.keys() == single.keys() | {"flagged_runs", "missing_runs"}
    assert (len(row["runs"]), row["attr"]) == (10, "open, not-open, pointy, not-pointy")
    runs = garbench.leaderboard(pool=True, per_seed=True, workspace=workspace.root)
    assert runs.groupby("attr").size().tolist() == [4, 6, 4, 6]
    assert "drawing boards 0/1" in cli("report", *flags, "--out", tmp_path / "r").err
    assert "mean over 2 tasks" in (tmp_path / "r" / "index.html").read_text()


@pytest.mark.mlflow
def test_mlflow_has_its_rows(workspace):
    assert MlflowView(workspace).show_pooled(pool(*A, *B))
    metrics = logged.by_name(workspace.root, "row")["a"].data.metrics
    assert logged.by_name(workspace.root, "row")["a"].info.run_name.startswith("[1] 0.72")
    assert (metrics["rank"], metrics[f"{SCORE}/open"]) == (1, 0.705)
    assert (
        "It pools utzap" in logged.experiments(workspace.root)["both"].tags["mlflow.note.content"]
    )

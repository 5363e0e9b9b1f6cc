"""Whether a gap is real."""

import json
from itertools import combinations
from math import comb

import numpy as np
import pytest
from scipy.stats import ttest_ind

import garbench
from boards import CLASSIFIER, board_with, leaderboard, result, seeds
from garbench.reporting.boards.captions import findings
from garbench.reporting.boards.differences import Difference
from garbench.runs.results_file import export_text

ROWS = [
    *seeds("best", [0.80, 0.81, 0.82]),
    *seeds("close", [0.78, 0.80, 0.79], [300, 302, 301]),
    *seeds("far", [0.60, 0.61, 0.62]),
    *seeds("once", [0.805]),
]


def test_with_equal_seeds_it_is_welchs_interval_at_bonferronis_level():
    first, second = [0.8, 0.83, 0.79, 0.81], [0.7, 0.78, 0.6, 0.72]
    wanted = ttest_ind(first, second, equal_var=False).confidence_interval(1 - 0.05 / 6)
    assert Difference(first, second, 6).estimate[1:] == pytest.approx(tuple(wanted))


@pytest.mark.parametrize(
    ("counts", "noises"),
    [
        ([3, 3], [1, 1]),
        ([3, 3], [1, 6]),
        ([2, 8], [3, 1]),
        ([3, 3, 3, 3], [1, 2, 4, 6]),
        ([2, 8, 3, 10], [3, 1, 3, 1]),
        ([5, 5, 5, 5], [1, 1, 1, 1]),
    ],
)
def test_all_of_a_boards_intervals_hold_together_in_simulation(counts, noises):
    rng, pairs, repeats = np.random.default_rng(0), comb(len(counts), 2), 1500
    held = 0
    for _ in range(repeats):
        rows = [
            (m, rng.normal(m, s, n).tolist())
            for m, (n, s) in enumerate(zip(counts, noises, strict=True))
        ]
        found = (
            (a - b, Difference(x, y, pairs).estimate) for (a, x), (b, y) in combinations(rows, 2)
        )
        held += all(low <= truth <= high for truth, (_, low, high) in found)
    print(f"{counts} seeds, noise {noises}: {held / repeats:.1%}")
    assert held / repeats >= 0.93
    assert held / repeats < 0.98 or len(set(counts)) > 1  # only unequal seeds make it cautious


def test_the_seeds_that_it_asks_for_settle_a_gap_four_times_in_five():
    needed = Difference([0.80, 0.81, 0.82], [0.785, 0.795, 0.805], 3).seeds_to_settle
    rng = np.random.default_rng(0)
    tries = [rng.normal([[0.81], [0.795]], 0.01, (2, needed)).tolist() for _ in range(1000)]
    assert 0.77 <= np.mean([Difference(*each, 3).real for each in tries]) <= 0.88


def test_rows_without_noise_or_without_a_gap():
    assert Difference([1, 1], [0, 0]).real is True
    assert (Difference([1, 1], [1, 1]).real, Difference([1, 1], [1, 1]).seeds_to_settle) == (
        False,
        None,
    )
    assert Difference([1], [0, 0.1]).real is None


def test_the_board_marks_what_it_cannot_tell_from_the_best():
    board = leaderboard(*ROWS)
    marks = {row.name: row.near_best for row in board.rows}
    assert marks == {"best": None, "once": None, "close": True, "far": False}
    assert "For close, about 4 more seeds each would settle it." in findings(board)


def on_digits(*rows):
    board = board_with(rankers={"judge": CLASSIFIER})
    return leaderboard(
        *(result(n, w, board=board, values={"fd": fd, "share/0": top}) for n, w, fd, top in rows)
    )


def test_quality_ranks_the_rows_that_tie_at_the_ceiling():
    board = on_digits(("blurred", 0.950, 96, 1), ("sharp", 0.948, 28, 0.99), ("low", 0.9, 5, 0.7))
    assert [(row.name, row.rank) for row in board.rows] == [
        ("sharp", 1),
        ("blurred", 2),
        ("low", 3),
    ]
    assert "The first 2 tie at the ceiling of win_rate, so fd ranks them." in findings(board)
    shoes = leaderboard(*seeds("blurred", [1.0], [900]), *seeds("sharp", [0.998], [300]))
    assert shoes.best.name == "sharp"


def test_a_near_tie_below_the_ceiling_is_ranked_by_preference():
    board = on_digits(("blurred", 0.850, 96, 0.6), ("sharp", 0.848, 28, 0.6))
    assert (board.best.name, board.ceiling) == ("blurred", None)


def test_compare(cli, tmp_path):
    (tmp_path / "r.json").write_text(export_text(ROWS, "none"))
    place = ("--workspace", tmp_path)
    assert cli("import", tmp_path / "r.json", *place).status == 0

    def verdicts(*arguments):
        found = json.loads(cli("compare", *arguments, *place, "--format", "json").out)
        return [
            (c["row"], c["against"], c["metric"], c["verdict"], c["comparisons"]) for c in found
        ]

    assert verdicts() == [
        ("once", "best", "win_rate", "untested", 3),
        ("close", "best", "win_rate", "undecided", 3),
        ("far", "best", "win_rate", "worse", 3),
    ]
    assert verdicts("close", "best") == [
        ("close", "best", "win_rate", "undecided", 2),
        ("close", "best", "fd", "better", 2),
    ]
    assert "-109 ± 25" in cli("compare", "close,best", "--metrics", "fd", *place).out
    [line] = garbench.compare("close", "best", metrics="fd", workspace=tmp_path).itertuples()
    assert (line.difference, line.high < 0) == (-109, True)
    for arguments, cause in [
        (["bets", "far"], "mean 'best'"),
        (["far"], "two"),
        (["--metrics", "f"], "'fd'"),
    ]:
        ended = cli("compare", *arguments, *place)
        assert (ended.status, cause in ended.err) == (2, True), ended.err


def test_the_ceiling_is_found_without_class_shares():
    board = board_with(rankers={"judge": CLASSIFIER}, classes=10, preferred_fraction=0.1)
    rows = [
        *seeds("blurred", [0.95], [300], board=board),
        *seeds("sharp", [0.949], [40], board=board),
    ]
    top = result("real-top", 0.95, board=board, kind="reference", values={"fd": 9})
    assert leaderboard(*rows, top).best.name == "sharp"


def test_quality_decides_nothing_if_the_best_row_lacks_it():
    board = leaderboard(result("top", 1), *seeds("a", [0.985], [9]), *seeds("b", [0.984], [1]))
    assert [row.name for row in board.rows] == ["top", "a", "b"]

"""Whether a gap is real."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom, ttest_ind

import garbench
from boards import CLASSIFIER, board_with, leaderboard, result, seeds
from garbench.reporting.boards.captions import findings
from garbench.reporting.boards.differences import Difference, Prior, Seeds
from garbench.reporting.boards.numbers import rank_text
from garbench.runs.results_file import export_text

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/rank_ranges.py"))
ROWS = [
    *seeds("best", [0.80, 0.81, 0.82]),
    *seeds("close", [0.78, 0.80, 0.79], [300, 302, 301]),
    *seeds("far", [0.60, 0.61, 0.62]),
    *seeds("once", [0.805]),
]


def difference(first, second, comparisons=1):
    return Difference(Seeds.of(first), Seeds.of(second), comparisons)


def test_with_equal_seeds_it_is_welchs_interval_at_bonferronis_level():
    first, second = [0.8, 0.83, 0.79, 0.81], [0.7, 0.78, 0.6, 0.72]
    wanted = ttest_ind(first, second, equal_var=False).confidence_interval(1 - 0.05 / 6)
    assert difference(first, second, 6).estimate[1:] == pytest.approx(tuple(wanted))


def test_a_variance_of_three_seeds_borrows_from_the_boards_mean_and_one_of_two_does_not():
    rows = [Seeds(0, variance, 3) for variance in (1, 2, 3, 4, 5, 6, 700)]
    prior = Prior.of(rows, len(rows))
    moderated = prior.moderate(rows[0])
    assert (moderated.variance, moderated.freedom) == pytest.approx(((103 + 2) / 3, 3))
    assert prior.moderate(Seeds(0, 1, 2)) == Seeds(0, 1, 2)


def holds_often_enough(case, boards):
    wanted = 0.94 if case.startswith("pooled") else 0.93
    return SIMULATION["boards_that_hold"](case, boards) >= binom.ppf(0.01, boards, wanted)


@pytest.mark.parametrize("case", ["pooled-noisy-rows", "unpaired-noisy-rows", "unpaired-two-seeds"])
def test_ranges_hold_together_when_some_rows_are_ten_times_noisier(case):
    assert holds_often_enough(case, 100 if case.startswith("pooled") else 400)


@pytest.mark.slow
@pytest.mark.parametrize("case", SIMULATION["CASES"])
def test_a_boards_ranges_hold_together_in_simulation(case, request):
    assert holds_often_enough(case, request.config.getoption("--boards"))


def test_the_seeds_that_it_asks_for_settle_a_gap_four_times_in_five():
    needed = difference([0.80, 0.81, 0.82], [0.785, 0.795, 0.805], 3).seeds_to_settle
    rng = np.random.default_rng(0)
    tries = [rng.normal([[0.81], [0.795]], 0.01, (2, needed)).tolist() for _ in range(1000)]
    assert 0.77 <= np.mean([difference(*each, 3).real for each in tries]) <= 0.88


def test_rows_without_noise_or_without_a_gap():
    assert difference([1, 1], [0, 0]).real is True
    level = difference([1, 1], [1, 1])
    assert (level.real, level.seeds_to_settle) == (False, None)
    assert difference([1], [0, 0.1]).real is None


def test_seeds_that_agree_exactly_still_have_their_samples_noise():
    rows = [*seeds("a", [0.9002] * 3, samples=2000), *seeds("b", [0.9] * 3, samples=2000)]
    assert [row.ranks for row in leaderboard(*rows).rows] == [(1, 2), (1, 2)]


def test_a_range_has_the_places_that_the_seeds_cannot_rule_out():
    board = leaderboard(*ROWS)
    ranges = {row.name: rank_text(row) for row in board.rows}
    assert ranges == {"best": "1–2", "once": "2?", "close": "1–2", "far": "3"}
    assert [row.ranks for row in leaderboard(*ROWS[:-1]).rows] == [(1, 2), (1, 2), (3, 3)]
    [said] = (
        line for line in findings(leaderboard(*ROWS[3:6], published=ROWS[:3])) if "Your" in line
    )
    assert said == "Your close ranks 1–2 of 2."
    assert "About 4 more seeds each would tell close from best." in findings(board)


def test_ranges_stay_narrow_on_a_board_of_twenty_four():
    real_rows = """883 867 877, 868 873 876, 873 875 868, 851 847 851, 844 849 847, 843 843 841,
        836 839 836, 831 821 820, 811 782 854, 799 785 788, 772 793 806, 788 792 774, 766 764 787,
        757 753 761, 743 740 747, 718 718 719, 690 694 689, 683 663 689, 660 670 650, 626 628 627,
        612 619 619, 538 561 548, 516 500 501, 499 488 492"""
    win_rates = [[int(each) / 1000 for each in row.split()] for row in real_rows.split(",")]
    board = leaderboard(*(r for n, row in enumerate(win_rates) for r in seeds(f"m{n}", row)))
    assert np.mean([high - low for low, high in (row.ranks for row in board.rows)]) <= 5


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
    assert "The first 2 tie at the top of win_rate's scale, so fd ranks them." in findings(board)
    shoes = leaderboard(*seeds("blurred", [1.0], [900]), *seeds("sharp", [0.998], [300]))
    assert shoes.best.name == "sharp"


def test_a_near_tie_below_the_ceiling_is_ranked_by_preference():
    board = on_digits(("blurred", 0.850, 96, 0.6), ("sharp", 0.848, 28, 0.6))
    assert (board.best.name, board.tie_from) == ("blurred", None)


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
        ("once", "best", "win_rate", "untested", 2),
        ("close", "best", "win_rate", "undecided", 2),
        ("far", "best", "win_rate", "worse", 2),
    ]
    assert verdicts("close", "best") == [
        ("close", "best", "win_rate", "undecided", 1),
        ("close", "best", "fd", "better", 1),
    ]
    assert {each[-1] for each in verdicts("close", "best", "far")} == {3}
    shown = " ".join(cli("compare", "close,best", "--metrics", "fd", *place).out.split())
    assert "-109 ± 21" in shown
    assert "corrected for the one pair that you named" in shown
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

"""A sweep's rows as curves."""

import pytest

from boards import board_with, leaderboard, result
from garbench.reporting.boards.cells import brief_table
from garbench.reporting.boards.sweeps import curves

BOARD = board_with(base="latent-flow 0123abcd", drift="kl")


def point(beta, kl, win_rate, proxy, judge, flags=(), bound=0, **options):
    values = {"kl": kl, "kl/is_bound": bound, "gain/proxy": proxy, "gain/judge": judge}
    settings = {"options": {"beta": beta, **options}, "variant": f"beta={beta}", "strength": "beta"}
    return result("rwr", win_rate, flags=flags, board=BOARD, values=values, **settings)


def test_equal_drift_lies_between_two_sound_runs_of_one_curve():
    rows = [point(1, 1, 0.6, 1, 1), point(0.25, 9, 0.8, 2, 2), point(0.5, 4, 0.1, 1, 1, rate=1)]
    swept, apart = sorted(curves(leaderboard(*rows)), key=lambda curve: -len(curve.rows))
    assert swept.at(4, "win_rate") == pytest.approx((0.7, 0.5))
    assert (swept.at(0.5, "win_rate"), len(apart.rows)) == (None, 1)


@pytest.mark.parametrize(
    ("last", "fools"),
    [({"judge": 1.8}, False), ({"judge": 1.2}, True), ({"judge": 2, "flags": ["hacked"]}, True)],
)
def test_fooling_starts_where_the_judge_stops_following(last, fools):
    [curve] = curves(leaderboard(point(1, 1, 0.6, 1, 0.9), point(0.1, 3, 0.8, 2, **last)))
    assert curve.fools_from is (curve.rows[1] if fools else None)


def test_a_bound_is_shown_as_one_and_is_not_interpolated():
    board = leaderboard(point(1, 1, 0.6, 1, 1), point(0.1, 6.54, 0.8, 2, 2, bound=1))
    assert list(brief_table(board)[1]["kl ↓"]) == ["≥6.5", "≥1.00"]
    assert curves(board)[0].at(2, "win_rate") is None

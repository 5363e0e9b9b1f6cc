"""The search behind --drift, on curves of drift that are known."""

import math

import pytest

from garbench.evaluation.scale_search import LARGEST, find_scale


def searched(drift_at, target=2):
    tried = []
    scale = find_scale(lambda scale: tried.append(scale) or drift_at(scale), target)
    assert (tried[0], scale in tried) == (1, True)
    return scale, len(tried)


@pytest.mark.parametrize("power", [0.6, 1.7, 3])
@pytest.mark.parametrize("answer", [0.1, 0.7, 1, 1.4, 2.8])
def test_one_guess_and_one_secant_find_a_power(power, answer):
    scale, measurements = searched(lambda scale: 2 * (scale / answer) ** power)
    assert 1.92 <= 2 * (scale / answer) ** power <= 2.04
    assert measurements <= 3


def test_it_finds_a_drift_that_levels_off():
    def drift_at(scale):
        return 14 * math.tanh(20 * scale**2)

    assert 1.92 <= drift_at(searched(drift_at)[0]) <= 2.04


def test_it_stops_at_the_largest_scale():
    assert searched(lambda scale: 0.1 * scale) == (LARGEST, 2)


def test_it_backs_away_from_a_scale_that_fails():
    scale, _ = searched(lambda scale: math.inf if scale > 1.5 else 0.7 * scale**3)
    assert 1.92 <= 0.7 * scale**3 <= 2.04


def test_a_run_that_the_scale_does_not_move_stays_as_it_was_trained():
    assert searched(lambda _: 5)[0] == searched(lambda _: 0)[0] == 1

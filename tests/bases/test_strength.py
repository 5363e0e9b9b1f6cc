"""The search behind --drift, on curves of drift that are known."""

import math

import pytest

from garbench.planning.strength import StrengthSearch
from tasks import choose


def searched(name, drift_at, target=2):
    search = StrengthSearch(choose("method", name, "quick"), target)
    while (value := search.next_value) is not None:
        search.tried[value] = drift_at(value)
    assert 1 <= len(search.tried) <= 4
    return search.result


@pytest.mark.parametrize("power", [0.8, 1.5, 2.5])
@pytest.mark.parametrize("answer", [0.22, 0.41, 1.1])
def test_it_ends_at_the_target_or_just_under(power, answer):
    def drift_at(beta):
        return 2 * (answer / beta) ** power

    value, shortfall = searched("rwr", drift_at)
    assert (1.84 <= drift_at(value) <= 2, shortfall) == (True, "")


def test_a_whole_number_stays_one():
    value, shortfall = searched("best-of-n", lambda n: math.log(n) - (n - 1) / n)
    assert (value in (17, 18, 19), type(value), shortfall) == (True, int, "")
    assert searched("best-of-n", lambda n: 0.6 * n) == (
        3,
        "it drifts 1.80 at n=3, and 2.40 at n=4",
    )


def test_an_option_that_is_null_by_default_is_searched_too():
    value, _ = searched("gan2", lambda fraction: -0.95 * math.log(fraction))
    assert 1.84 <= -0.95 * math.log(value) <= 2


def test_a_method_that_cannot_get_there_gets_its_best_setting_and_a_reason():
    assert searched("garnet", lambda d: 1.5 * d / (d + 5)) == (
        10,
        "the most that it drifts is 1.00 at d=10",
    )
    assert searched("rwr", lambda beta: 3 + 1 / beta) == (
        1.2,
        "the least that it drifts is 3.83 at beta=1.2",
    )


def test_a_search_that_ends_just_above_the_target_goes_one_step_further():
    seen = {10: 2.22, 8.46: 2.14, 5.63: 2.13, 3.59: 2.02}
    value, shortfall = StrengthSearch(choose("method", "garnet", "quick"), 2, seen).result
    assert (2 < value < 3.5, shortfall) == (True, "")


def test_it_backs_away_from_a_strength_that_fails():
    value, shortfall = searched("rwr", lambda beta: math.inf if beta < 0.5 else 1.2 / beta)
    assert (1.84 <= 1.2 / value <= 2, shortfall) == (True, "")
    assert searched("rwr", lambda _: math.inf) == (0.42, "every training of its search failed")

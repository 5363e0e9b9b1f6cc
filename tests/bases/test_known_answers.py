"""The aligners on a Gaussian, where the tilted distribution is known."""

import pytest

from bases.gaussian import SHIFT, outcome

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("rwr", {"pool": 50_000}),
        ("adjoint-matching", {"kept": 1}),
        ("flow-grpo", {"noise_level": 2**0.5}),
        ("nft", {"steps": 1600}),
        ("fk-steering", {"particles": 64, "count": 3000}),
    ],
)
def test_those_that_should_reach_the_tilt_do(name, options):
    shift, spread = outcome(name, beta=1, **options)
    print(f"{name}: {shift / SHIFT:.2f} of the shift, {spread:.2f} of the spread")
    assert (shift, spread) == pytest.approx((SHIFT, 1), rel=0.1)


@pytest.mark.parametrize(
    ("name", "option", "values", "others"),
    [
        ("raft", "rounds", (1, 2, 3), {"n": 2}),
        ("kto", "good", (0.9, 0.7, 0.55), {"beta": 1}),
        ("draft", "penalty", (1, 0.5, 0.3), {}),
        ("flow-dpo", "beta", (20, 6, 2), {"anchor": 0}),
        ("flow-grpo", "beta", (4, 2, 1), {}),
        ("critic-tilt", "beta", (4, 2, 1), {}),
        ("best-of-n", "n", (2, 4, 16), {}),
    ],
)
def test_the_others_move_toward_it_as_their_strength_grows(name, option, values, others):
    shifts = [outcome(name, **{option: value}, **others)[0] for value in values]
    print(name, shifts)
    assert 0.03 < shifts[0] < shifts[1] - 0.03 < shifts[2] - 0.06

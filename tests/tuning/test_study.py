"""Which trial wins."""

import pytest

from garbench.tuning import summary
from garbench.tuning.study import Trial
from tuning.toys import done, study_of


def numbers(trials):
    return [trial.number for trial in trials]


def test_the_best_trial_is_unflagged_and_within_the_floors():
    study = study_of(
        done(0.6),
        done(0.99, flags=["collapsed"]),
        done(0.95, distance=126),
        done(0.9, spread=0.74),
        done(0.8, distance=125, spread=0.75),
        Trial(number=0, options={"x": 0}, state="pruned", curve={60: 1.0}),
    )
    assert study.floors == {"distance": 125, "spread": 0.75}
    assert numbers(study.feasible) == [0, 4]
    assert study.best.number == 4
    assert [row["notes"] for row in summary.cells(study)] == [
        *("defaults", "collapsed", "misses distance floor", "misses spread floor"),
        *("best", "pruned"),
    ]
    assert summary.verdict(study, study.best) == (
        "toy: trial 4 is the best of 6, with liking 0.800 (defaults: 0.600) at x=0.5. "
        "Floors: distance ≤ 125, spread ≥ 0.750."
    )


def test_the_defaults_stand_unless_beaten():
    assert study_of(done(0.7), done(0.7, distance=50)).best.number == 0


def test_flagged_defaults_set_no_floor():
    noise = done(0.5, distance=900, spread=4, flags=["degenerate"])
    assert study_of(noise, done(0.6, 200, 0.8)).floors == pytest.approx(
        {"distance": 250, "spread": 0.6}
    )


def test_beating_the_real_images_raises_no_floor():
    study = study_of(done(0.5, distance=200, spread=1.6))
    study.real = {"distance": 20, "spread": 1}
    assert study.floors == {"distance": 250, "spread": 0.75}


def test_a_given_floor_replaces_the_derived_one_and_may_rule_out_every_trial():
    trials = done(0.6), done(0.9, distance=300)
    assert study_of(*trials, floors={"distance": 300}).best.number == 1
    strict = study_of(*trials, floors={"distance": 99})
    assert strict.best is None
    assert "No trial of toy is feasible" in summary.caveat(strict)


def test_the_front_holds_the_unbeaten_sound_trials():
    study = study_of(
        *(done(0.6, 100), done(0.9, 400), done(0.5, 150), done(0.7, 200), done(0.7, 210)),
        done(1.0, 10, flags=["memorised"]),
        kind="pareto",
    )
    assert numbers(study.front) == [1, 3, 0]


@pytest.mark.parametrize(("distance", "far"), [(0.09, False), (0.2, True)])
def test_a_mix_that_stays_far_off_is_said_so(distance, far):
    study = study_of(done(0.5), done(distance), kind="mix")
    study.objective.directions["liking"] = "lower"
    assert ("stays far from the target shares" in (summary.caveat(study) or "")) == far


def test_a_shared_floor_never_loosens_a_studys_own():
    study = study_of(done(0.5, distance=80))
    study.shared_floors = {"distance": 183, "spread": 0.9}
    assert study.floors == {"distance": 100, "spread": 0.9}

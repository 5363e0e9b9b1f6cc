"""What is searched, what is tried next, and what is given up."""

import math

import pytest

from garbench.tuning import search
from garbench.tuning.space import Dimension, space_of
from garbench.tuning.study import Trial
from tasks import choose
from tuning.toys import done, study_of

SQUARE = {"x": Dimension(low=0, high=1), "y": Dimension(low=0.01, high=100, log=True)}


def grown(study, count, score=lambda options: done(0.5), settle=lambda options: options):
    while len(study.trials) < count and (options := search.next_options(study, settle)):
        update = {"number": len(study.trials), "options": options}
        study.trials.append(score(options).model_copy(update=update))
    return study


@pytest.mark.parametrize("method", ["garnet", "cgarnet"])
def test_a_mix_is_sought_among_the_score_vectors(method):
    choice = choose("method", method)
    assert set(space_of(choice, None, for_mix=True)) == {"d", "a", "generator_step"}
    assert set(space_of(choice, None, for_mix=False)) > {"d", "a", "generator_step", "rate"}
    assert set(space_of(choice, ["rate", "d"], for_mix=True)) == {"rate", "d"}
    assert set(space_of(choice.updated({"a": 3}), None, for_mix=True)) == {"d", "generator_step"}


def test_a_method_that_marks_no_option_for_the_mix_searches_them_all():
    choice = choose("method", "dicgan")
    space = space_of(choice, None, for_mix=True)
    assert space == space_of(choice, None, for_mix=False)
    assert space["refresh_every"].integer
    assert not space["weight"].integer


def test_the_first_trials_are_the_defaults_and_then_cover_every_range():
    defaults, *spread = (t.options for t in grown(study_of(space=SQUARE), 9).trials)
    assert defaults == {"x": 0.5, "y": None}
    assert sorted(int(8 * options["x"]) for options in spread) == list(range(8))
    assert sorted(int(2 * (math.log10(options["y"]) + 2)) for options in spread) == list(range(8))


def test_later_trials_close_in_on_the_optimum_and_keep_off_flagged_ground():
    def score(options):
        x = options["x"]
        return done(1.0, flags=["collapsed"]) if x > 0.7 else done(-abs(x - 0.3))

    study = grown(study_of(), 30, score)
    assert study.best.options["x"] == pytest.approx(0.3, abs=0.02)
    assert sum(bool(trial.flags) for trial in study.trials[9:]) <= 3


def test_importance_finds_the_option_that_matters():
    study = grown(study_of(space=SQUARE), 20, lambda options: done(-abs(options["x"] - 0.9)))
    assert search.importances(study)["x"] > 0.6
    assert search.importances(study_of(done(0.5), done(0.6))) == {}


def test_refused_combinations_cost_no_trial():
    def settle(options):
        return options if options["y"] < options["x"] else None

    trials = grown(study_of(space=SQUARE, kind="pareto"), 12, settle=settle).trials
    assert len(trials) == 12
    assert all(trial.options["y"] < trial.options["x"] for trial in trials[1:])


def test_a_small_space_is_tried_once_through():
    space = {
        "x": Dimension(choices=[0.5, "a", [1, 2]]),
        "y": Dimension(low=1, high=4, integer=True),
    }
    trials = grown(study_of(space=space), 100).trials
    assert len({repr(trial.options) for trial in trials}) == len(trials) == 1 + 3 * 4


def test_trials_that_still_run_are_not_drawn_again():
    study = grown(study_of(), 10, lambda options: done(options["x"]))
    grown(study, 14, lambda options: Trial(number=0, options={}))
    assert len({trial.options["x"] for trial in study.trials}) == 14


def test_rounding_stays_within_a_narrow_range():
    assert Dimension(low=0.05, high=10).rounded(0.123456) == 0.1235
    assert Dimension(low=0.9999, high=0.99999).rounded(0.999963) == 0.999963


@pytest.mark.parametrize(
    ("number", "curve", "kind", "pruned"),
    [
        (9, {60: 0.5}, "preference", True),
        (9, {40: 0.1}, "preference", False),  # too early to tell
        (9, {60: 0.68}, "preference", False),  # behind, but within the noise
        (9, {60: 0.75}, "preference", False),  # behind only the collapsed ones
        (0, {60: 0.5}, "preference", False),
        (9, {60: 0.5}, "pareto", False),
    ],
)
def test_only_hopeless_trials_are_pruned(number, curve, kind, pruned):
    sound = [done(0.7, curve={40: 0.7, 60: 0.7})] * 4
    collapsed = [done(1.0, curve={40: 1.0, 60: 1.0}, flags=["collapsed"])] * 20
    trial = Trial(number=number, options={"x": 0.1}, curve=curve)
    assert search.hopeless(study_of(*sound, *collapsed, kind=kind), trial) == pruned

"""Asks Optuna what to try next, what to give up on, and which options mattered.

Each question goes to an Optuna study made afresh from the stored one. So the answer depends only
on the trials so far, and not on which process asks or how often it was interrupted.
"""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState
from scipy.stats import qmc

from garbench.tuning.space import Dimension
from garbench.tuning.study import Study, Trial

SPREAD_TRIALS = 8  # after the defaults; one falls in each eighth of every range
PROPOSALS, SPREAD_POINTS = 10, 1024  # tried in turn, until one is valid and new
FEWEST_PEERS = 4  # finished trials that pruning and importance need
DOUBT = 0.05  # curves rest on few samples, so a trial is taken to be this much better than it looks

_DIRECTIONS = {"higher": StudyDirection.MAXIMIZE, "lower": StudyDirection.MINIMIZE}
Options = dict[str, Any]

optuna.logging.set_verbosity(optuna.logging.WARNING)


def next_options(study: Study, settle: Callable[[Options], Options | None]) -> Options | None:
    """Options that no trial has had, or `None` if none are left.

    `settle` gives options as the method reads them, or `None` for a combination that it refuses.
    """
    if not study.trials:
        return {name: study.defaults[name] for name in study.space}
    tried = [trial.options for trial in study.trials]
    settled = map(settle, _candidates(study))
    return next((options for options in settled if options and options not in tried), None)


def hopeless(study: Study, trial: Trial) -> bool:
    """Whether, past half of training, it trails three in four of the feasible finished trials.

    Only feasible ones, or a few collapsed generators would set a bar that no sound one meets.
    """
    if trial.number == 0 or study.objective.kind == "pareto" or not trial.curve:
        return False
    pruner = optuna.pruners.PercentilePruner(
        75, FEWEST_PEERS, n_warmup_steps=study.steps // 2 + 1, n_min_trials=FEWEST_PEERS
    )
    objective = study.objective
    curve = {
        step: value - objective.loss(objective.metric, DOUBT * abs(value))
        for step, value in trial.curve.items()
    }
    hopeful = _frozen(study, trial.model_copy(update={"curve": curve}))
    return bool(pruner.prune(as_optuna(study, study.feasible), hopeful))


def importances(study: Study) -> dict[str, float]:
    """Each option's share in setting the best sound trials apart; empty if there are too few."""
    if len(sound := study.sound) < FEWEST_PEERS:
        return {}
    # Optuna's default, the best tenth, is a single trial in a short study.
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
    with warnings.catch_warnings(action="ignore"):  # of trial 0, which may lack an option
        return optuna.importance.get_param_importances(as_optuna(study, sound), evaluator=evaluator)


def as_optuna(
    study: Study,
    trials: Iterable[Trial] | None = None,
    sampler: optuna.samplers.BaseSampler | None = None,
) -> optuna.Study:
    """An in-memory Optuna study with all the trials, or only these."""
    directions = [_DIRECTIONS[study.objective.directions[n]] for n in study.objective.optimised]
    made = optuna.create_study(study_name=study.title, directions=directions, sampler=sampler)
    made.add_trials(_frozen(study, t) for t in (study.trials if trials is None else trials))
    return made


def _candidates(study: Study) -> Iterator[Options]:
    space, number = study.space, len(study.trials)
    if number > SPREAD_TRIALS:
        sampler = optuna.samplers.TPESampler(n_startup_trials=1, seed=number)
        asked = as_optuna(study, sampler=sampler)
        for _ in range(PROPOSALS):
            drawn = asked.ask({name: _distribution(each) for name, each in space.items()}).params
            yield {name: _from_optuna(space[name], value) for name, value in drawn.items()}
    # A Sobol sequence, because a handful of random draws often miss a whole end of a range.
    for point in qmc.Sobol(len(space), seed=0).random(SPREAD_POINTS).tolist():
        yield {name: space[name].at(along) for name, along in zip(space, point, strict=True)}


def _frozen(study: Study, trial: Trial) -> FrozenTrial:
    params = _to_optuna(study.space, trial.options)
    complete = trial.state == "complete"
    # The sampler forgets a failed trial and returns to it, so those count as pruned and infeasible.
    unfinished = TrialState.RUNNING if trial.state == "running" else TrialState.PRUNED
    frozen = optuna.trial.create_trial(
        state=TrialState.COMPLETE if complete else unfinished,
        values=[trial.values[name] for name in study.objective.optimised] if complete else None,
        params=params,
        distributions={name: _distribution(study.space[name]) for name in params},
        intermediate_values=trial.curve,
    )
    flags = 0 if trial in study.sound else len(trial.flags)
    frozen.set_constraint("flags", flags + (trial.state == "failed"))
    shortfalls = study.shortfalls(trial)
    if study.objective.kind == "pareto":  # a front goes on below the floors that nobody asked for
        shortfalls = {k: v for k, v in shortfalls.items() if k in study.objective.floors}
    frozen.set_constraint("floors", sum(shortfalls.values()))
    return frozen


def _distribution(dimension: Dimension) -> BaseDistribution:
    if dimension.choices:  # as JSON text, since Optuna takes no lists
        return CategoricalDistribution([json.dumps(choice) for choice in dimension.choices])
    if dimension.integer:
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def _to_optuna(space: Mapping[str, Dimension], options: Options) -> Options:
    """Defaults may lie outside the space. Optuna gets the nearest number, or else nothing."""
    params: Options = {}
    for name, value in options.items():
        dimension = space[name]
        if value in dimension.choices:
            params[name] = json.dumps(dimension.choices[dimension.choices.index(value)])
        elif not dimension.choices and isinstance(value, int | float):
            nearest = min(max(value, dimension.low), dimension.high)
            params[name] = int(nearest) if dimension.integer else nearest
    return params


def _from_optuna(dimension: Dimension, value: Any) -> Any:
    return json.loads(value) if dimension.choices else dimension.rounded(value)

"""A study in rows and in words."""

from collections.abc import Sequence
from typing import Any

from garbench.planning.choice import short, spelled
from garbench.reporting.boards.cells import ARROWS
from garbench.reporting.boards.numbers import MISSING, decimals_for, number
from garbench.tuning.study import Study, Trial

FAR_OFF = 0.1  # of the samples would have to change class to reach the target


def records(studies: Sequence[Study], flat: bool) -> list[dict[str, Any]]:
    """One for each trial, for programs. If `flat`, each option and metric has a column."""
    found = []
    for study in studies:
        best, feasible, front = study.best, study.feasible, study.front
        for trial in study.trials:
            record = {
                "method": study.method,
                "study": study.key,
                "objective": study.objective.kind,
                "trial": trial.number,
                "seed": trial.seed,
                "state": trial.state,
                "best": trial is best,
                "feasible": trial in feasible,
                "front": trial in front,
                "flags": trial.flags,
                "error": trial.error,
                "seconds": trial.seconds,
            }
            columns = {f"option.{k}": v for k, v in trial.options.items()} | trial.values
            nested = {"options": trial.options, "metrics": trial.values}
            found.append(record | (columns if flat else nested))
    return found


def cells(study: Study) -> list[dict[str, str]]:
    """One for each trial, for people. The options come last, since they may not fit."""
    directions = study.objective.directions
    digits = {n: decimals_for(t.values.get(n, 0) for t in study.trials) for n in directions}
    return [
        {
            "trial": str(trial.number),
            **{
                f"{n} {ARROWS[way]}": number(trial.values[n], digits[n])
                if n in trial.values
                else MISSING
                for n, way in directions.items()
            },
            "notes": ", ".join(_notes(study, trial)),
            **{name: short(value) for name, value in trial.options.items()},
        }
        for trial in study.trials
    ]


def verdict(study: Study, best: Trial) -> str:
    metric, defaults = study.objective.metric, study.trials[0]
    found = f"{metric} {number(best.values[metric])}"
    if best is defaults:
        text = f"the defaults are the best of {len(study.finished)} trials, with {found}."
    else:
        before = f" (defaults: {number(defaults.values[metric])})" if defaults.values else ""
        text = f"trial {best.number} is the best of {len(study.finished)}, with {found}{before}"
        text += f" at {spelled(best.options)}."
    signs = {"higher": "≥", "lower": "≤"}
    floors = [
        f"{name} {signs[study.objective.directions[name]]} {number(floor)}"
        for name, floor in study.floors.items()
    ]
    shared = ", shared" * bool(study.shared_floors)
    return f"{study.method}: {text}" + (f" Floors{shared}: {', '.join(floors)}." if floors else "")


def caveat(study: Study) -> str | None:
    best, objective = study.best, study.objective
    if best is None:
        return (
            f"No trial of {study.method} is feasible: each failed, was flagged or missed a floor. "
            "`garbench run --tuned` will use its defaults. More --steps or --trials may help, or a "
            "looser --floor."
        )
    if objective.kind == "mix" and (distance := best.values[objective.metric]) > FAR_OFF:
        return (
            f"{study.method} stays far from the target shares: {objective.metric} is "
            f"{number(distance)} at best. More --trials or --steps may help, but not every mix "
            "can be reached."
        )
    return None


def _notes(study: Study, trial: Trial) -> list[str]:
    marks = {
        "defaults": trial.number == 0,
        "best": trial is study.best,
        "front": study.objective.kind == "pareto" and trial in study.front,
    }
    return [*(mark for mark, applies in marks.items() if applies), *study.faults(trial)]

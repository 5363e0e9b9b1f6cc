"""Finds the options that `garbench run --tuned` uses."""

import json
from collections.abc import Sequence
from typing import Any

from garbench.core.digest import digest
from garbench.core.errors import InputError, warn
from garbench.interfaces.method import Method
from garbench.planning.choice import Choice
from garbench.planning.plan import Plan
from garbench.storage.workspace import Workspace
from garbench.tuning.objective import shares_text
from garbench.tuning.space import searchable, why_nothing_to_search, with_options
from garbench.tuning.study import Study
from garbench.tuning.study_file import studies


def best_options(
    workspace: Workspace, plan: Plan, task_key: str, method: Choice[Method]
) -> tuple[Choice[Method], int]:
    """The method with its best trial's options, and the number of trials that it had."""
    if not searchable(method):
        warn(f"{method.name} runs untuned: {why_nothing_to_search(method)}.")
        return method, 0
    on_task = [s for s in studies(workspace) if s.task == task_key and s.finished]
    # The last is used. A front has no one best trial, so it serves only if nothing else does.
    on_task.sort(key=lambda study: study.objective.kind != "pareto")
    fitting = [study for study in on_task if _fits(study, plan, method)]
    if not fitting:
        raise _no_study(on_task, plan, method)
    study = fitting[-1]
    if len(fitting) > 1:
        warn(
            f"{method.name} has {len(fitting)} studies here. Using {study.key} "
            f"({study.objective.summary}, over {', '.join(study.space)}): Pareto studies yield to "
            "the others, and then the one that `garbench tune` was last run on is taken."
        )
    _warn_if_unequal(on_task, plan)
    if study.best is None:
        warn(f"No trial of {method.name} was feasible, so it runs with its defaults.")
    elif study.best.number > 0:
        method = with_options(method, study.best.options)
    return method, len(study.finished)


def fixed_options(method: Choice[Method]) -> dict[str, Any]:
    return {name: method.values[name] for name in sorted(method.overrides)}


def _fits(study: Study, plan: Plan, method: Choice[Method]) -> bool:
    return study.method == method.name and not _difference(study, plan, method)


def _difference(study: Study, plan: Plan, method: Choice[Method]) -> str | None:
    """What keeps one of the method's studies from serving this command."""
    if study.code != method.code:
        return "before its code changed"
    if (shares := study.objective.target_shares) != plan.spec.target_shares:
        return f"with --target-shares {shares_text(shares)}" if shares else "with no target shares"
    if study.fixed != fixed_options(method):
        given = [f"--set {method.name}.{k}={json.dumps(v)}" for k, v in study.fixed.items()]
        return f"with {' '.join(given) or 'none of its options set'}"
    # One that was added since is not keyed while it has its default.
    now = {k: v for k, v in method.values.items() if k in study.defaults or k in method.keyed}
    return "from other defaults" if study.defaults != now else None


def _no_study(on_task: Sequence[Study], plan: Plan, method: Choice[Method]) -> InputError:
    way_out = f"Run `garbench tune --methods {method.name}` with this command's task flags"
    near = {_difference(s, plan, method) or "" for s in on_task if s.method == method.name}
    if near:
        return InputError(
            f"{method.name} was tuned on this task only {', and '.join(sorted(near))}. "
            f"{way_out}, or give `run` the flags that `tune` had."
        )
    return InputError(
        f"{method.name} has no study on this task in this workspace. {way_out} (data, preferences, "
        "proxy, backbone and steps must be the same), or drop --tuned. A study of the first "
        "release needs its proxy named, as in --proxy cnn."
    )


def _warn_if_unequal(on_task: Sequence[Study], plan: Plan) -> None:
    """Methods that this command leaves out count too, since they come to share its board."""
    named = {method.name: method for method in plan.methods}
    last = {
        study.method: study
        for study in on_task
        if study.objective.target_shares == plan.spec.target_shares
        and (study.method not in named or _fits(study, plan, named[study.method]))
    }
    trials = {name: len(study.finished) for name, study in last.items()}
    if len({digest(sorted(study.floors.items())) for study in last.values() if study.floors}) > 1:
        warn(
            "The methods were tuned under different floors. "
            f"`garbench tune --methods {','.join(sorted(last))}` gives them the same."
        )
    if len(set(trials.values())) > 1:
        counts = ", ".join(f"{name} {count}" for name, count in sorted(trials.items()))
        warn(
            f"The methods had unequal numbers of trials ({counts}). "
            f"`garbench tune --trials {max(trials.values())}` evens them."
        )

"""`--drift`: trains each method a few times to find its strength, on a seed that no row has."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from garbench.core.digest import digest
from garbench.core.errors import warn
from garbench.evaluation.prepared_task import PreparedTask
from garbench.execution.job import Job
from garbench.interfaces.method import Method, strength_of
from garbench.planning.choice import Choice
from garbench.planning.strength import StrengthSearch
from garbench.storage.results import SEARCH_SEED, Aim, Result

Work = Sequence[tuple[Job, PreparedTask]]
Aimed = list[tuple[Choice[Method], Aim | None]]


def aim(
    methods: Sequence[Choice[Method]],
    prepared: PreparedTask,
    drift: float,
    execute: Callable[[Work], list[Result]],
    say: Callable[[str], None],
) -> Aimed:
    """Each method at the strength that gives that drift. The searches advance side by side.

    `prepared` is the validator's side of the task.
    """
    blind, metric = _drift_alone(prepared), prepared.board.drift or ""
    searches = [StrengthSearch(m, drift) if strength_of(m.plugin)[0] else None for m in methods]
    while due := [(s, v) for s in searches if s and (v := s.next_value) is not None]:
        results = execute([(Job.of(blind, s.at(value), SEARCH_SEED), blind) for s, value in due])
        for (search, value), result in zip(due, results, strict=True):
            search.tried[value] = found = result.values.get(metric, math.inf)
            outcome = "; ".join(result.problems) or f"{metric} {found:.2f}"
            say(f"{search.method.name} at {search.option}={value:g}: {outcome}")
    aimed: Aimed = []
    for method, ended in zip(methods, searches, strict=True):
        if method.plugin.learns_from == "nothing" and not ended:
            aimed.append((method, None))
            continue
        shortfall = "it declares no strength"
        if ended:
            value, shortfall = ended.result
            method = ended.at(value)
            say(f"For --drift {drift:g}: --set {method.name}.{ended.option}={value:g}")
        if shortfall:
            warn(f"{method.name} cannot be set to --drift {drift:g}: {shortfall}.")
        aimed.append((method, Aim(drift=drift, shortfall=shortfall)))
    return aimed


def _drift_alone(prepared: PreparedTask) -> PreparedTask:
    setup = prepared.setup
    metrics = [each for each in setup.metrics if each.name == prepared.board.drift]
    key = digest(setup.key, "drift alone")
    return replace(prepared, setup=replace(setup, metrics=metrics, key=key))

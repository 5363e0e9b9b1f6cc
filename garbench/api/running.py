"""`garbench run`, `tune` and `score`, from Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

import pandas as pd

from garbench.api.reading import as_frame
from garbench.api.settings import (
    Methods,
    RunSettings,
    TaskSettings,
    TrainingSettings,
    read_settings,
    spelled_out,
)
from garbench.core.errors import warn
from garbench.runs.external import score_folder
from garbench.runs.runner import Outcome
from garbench.storage.workspace import TRACEBACK, Workspace
from garbench.tuning import summary, tuner
from garbench.tuning.request import Tuning


@spelled_out
def run(
    methods: Methods = None,
    *,
    published: bool = False,
    per_seed: bool = False,
    **settings: Unpack[RunSettings],
) -> pd.DataFrame:
    """Train and evaluate methods, and return their leaderboard. Any plugin may be a class.

    `settings` are the task and hardware flags of `garbench run`, as in `dataset="shapes",
    seeds=[0, 1], set={"method.rate": 1e-3}, device="cpu"`. Bad input raises `InputError`. A job
    that fails gives a warning, and its row has the flag `failed` and the cause in `errors`.
    `published` adds the published rows of an official board, and `per_seed` gives each seed a line.
    """
    spec, start = read_settings(run, methods, settings)
    with start() as runner:
        outcome = runner.run([spec], published)
    return _reported(outcome, runner.workspace, per_seed)


@spelled_out
def tune(
    methods: Methods = None,
    *,
    trials: int | None = None,
    search: str | Sequence[str] | None = None,
    pareto: bool = False,
    floor: Mapping[str, float] | None = None,
    prune: bool = True,
    **settings: Unpack[TrainingSettings],
) -> pd.DataFrame:
    """Search methods' options, for `run(tuned=True)` to use. Returns a line for each trial."""
    spec, start = read_settings(tune, methods, settings)
    asked = {"trials": trials, "search": search, "pareto": pareto, "floor": floor, "prune": prune}
    tuning = Tuning.read(asked, str)
    with start() as runner:
        findings = tuner.tune(runner, spec, tuning)
    for problem in filter(None, [*map(summary.caveat, findings.studies), *findings.failures]):
        warn(problem)
    table = pd.DataFrame(summary.records(findings.studies, flat=True))
    objective = findings.studies[0].objective
    first = ["method", "trial", objective.metric, objective.quality, "best"]
    return table[list(dict.fromkeys([*(name for name in first if name in table), *table.columns]))]


@spelled_out
def score(
    folder: str | Path,
    *,
    name: str | None = None,
    published: bool = False,
    **settings: Unpack[TaskSettings],
) -> pd.DataFrame:
    """Put a folder of images that another program made on a task's board, and return its row."""
    spec, start = read_settings(score, None, settings)
    with start() as runner:
        outcome = score_folder(runner, spec, Path(folder).expanduser(), name, published)
    return _reported(outcome, runner.workspace, per_seed=False)


def _reported(outcome: Outcome, place: Workspace, per_seed: bool) -> pd.DataFrame:
    for failure in outcome.failures:
        warn(failure)
    boards = outcome.leaderboards
    for result in (result for each in boards for result in each.results):
        if result.error and (path := place.job(result.key) / TRACEBACK).exists():
            warn(f"The traceback of {result.label} is in {path}.")
    return as_frame(boards, per_seed)

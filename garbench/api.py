"""`garbench run`, from Python."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from garbench.core.errors import unknown, warn
from garbench.core.isolation import isolated
from garbench.interfaces.method import Method
from garbench.planning.registry import installed
from garbench.planning.spec import Resources, Spec
from garbench.reporting.boards.cells import frame
from garbench.runs.published import beside_published
from garbench.runs.runner import Runner
from garbench.storage.workspace import TRACEBACK, Workspace
from garbench.tuning.best import best_options


def run(
    methods: str | type[Method] | Sequence[str | type[Method]] | None = None,
    *,
    workspace: str | Path | None = None,
    data_dir: str | Path | None = None,
    quiet: bool = False,
    published: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Train and evaluate methods, given by name or as classes, and return their leaderboard.

    `settings` are the task and hardware flags of `garbench run`, as in `dataset="shapes",
    seeds=[0, 1], set={"method.rate": 1e-3}, device="cpu"`. Bad input raises `InputError`. A job
    that fails gives a warning, and its row has the flag `failed` and the cause in `errors`.
    `published` adds the published rows of an official board.
    """
    known = {*Spec.model_fields, *Resources.model_fields}
    for name in settings:
        if name not in known:
            raise unknown("setting", name, {*known, "workspace", "data_dir", "quiet", "published"})
    hardware = {name: settings.pop(name, None) for name in Resources.model_fields}
    spec = Spec.read({"methods": methods, **settings}, str)
    resources = Resources.read(hardware, str)
    with isolated():  # plugins are imported here
        registry = installed()
    for method in spec.methods or ():
        registry.method(method)
    place = Workspace.open(workspace)
    with Runner(place, data_dir, resources, quiet, best_options) as runner:
        outcome = runner.run([spec])
    for failure in outcome.failures:
        warn(failure)
    for result in (r for board in outcome.leaderboards for row in board.rows for r in row.results):
        if result.error and (path := place.job(result.key) / TRACEBACK).exists():
            warn(f"The traceback of {result.label} is in {path}.")
    return frame(beside_published(outcome.leaderboards) if published else outcome.leaderboards)

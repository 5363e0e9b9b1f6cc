"""The command line's flags as typed keywords. A plugin is a name, or a class."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, TypeVar, get_args

from garbench.core.errors import unknown
from garbench.core.isolation import isolated
from garbench.interfaces.backbone import Backbone
from garbench.interfaces.base import Base
from garbench.interfaces.dataset import Dataset
from garbench.interfaces.encoder import Encoder
from garbench.interfaces.method import Method
from garbench.interfaces.metric import Metric
from garbench.interfaces.plugin import Preset
from garbench.interfaces.preferences import PreferenceSource
from garbench.interfaces.ranker import Ranker
from garbench.interfaces.reward import Reward
from garbench.planning.plan import KIND_OF_ROLE
from garbench.planning.registry import installed
from garbench.planning.rewards import Function, admit
from garbench.planning.spec import Precision, Resources, Spec
from garbench.runs.runner import Runner
from garbench.storage.workspace import Workspace
from garbench.tuning.best import best_options

Methods = str | type[Method] | Sequence[str | type[Method]] | None
_KINDS = {
    **KIND_OF_ROLE,
    "dataset": "dataset",
    "base": "base",
    "reward": "reward",
    "metrics": "metric",
}
F = TypeVar("F", bound=Callable[..., Any])


class TaskSettings(TypedDict, total=False):
    dataset: str | Path | type[Dataset] | None
    comparisons: str | Path | None
    prompts: str | Path | None
    test_prompts: str | Path | None
    attr: str | Sequence[str] | None
    conditional: bool | None
    preset: Preset | None
    steps: int | None
    samples: int | None
    batch_size: int | None
    ema: float | None
    preferred_fraction: float | None
    set: Mapping[str, Any] | Sequence[str] | None
    target_shares: str | Sequence[float] | None
    precision: Precision | None
    queries: int | None
    votes: int | None
    base: str | type[Base] | None
    preferences: str | type[PreferenceSource] | None
    backbone: str | type[Backbone] | None
    proxy: str | type[Ranker] | None
    reward: str | type[Reward] | Function | None
    judge: str | type[Ranker] | Function | None
    encoder: str | type[Encoder] | None
    metrics: str | type[Metric] | Sequence[str | type[Metric]] | None
    device: str | None
    threads: int | None
    workspace: str | Path | None
    data_dir: str | Path | None
    quiet: bool | None


class TrainingSettings(TaskSettings, total=False):
    benchmark: str | None
    jobs: int | None
    ray: str | None
    capture: bool | None


class RunSettings(TrainingSettings, total=False):
    seeds: int | str | Sequence[int] | None
    tuned: bool | None
    drift: float | None
    trials: int | None


def spelled_out(function: F) -> F:
    """Lists its `**settings` in its signature, where `help` and a notebook's completion look."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    listed = [
        inspect.Parameter(name, rest.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in get_args(rest.annotation)[0].__annotations__.items()
    ]
    function.__signature__ = signature.replace(parameters=[*own, *listed])  # type: ignore[attr-defined]
    return function


def read_settings(
    function: Callable[..., Any], methods: Methods, settings: Mapping[str, Any]
) -> tuple[Spec, Callable[[], Runner]]:
    """Those given to a function that is `spelled_out`. Only the runner touches the workspace."""
    known, given = inspect.signature(function).parameters, dict(settings)
    for name in given.keys() - known.keys():
        raise unknown("setting", name, known)
    resources = Resources.read(
        {name: given.pop(name, None) for name in Resources.model_fields}, str
    )
    workspace, data, quiet = (given.pop(name, None) for name in ("workspace", "data_dir", "quiet"))
    with isolated():  # plugins are imported here
        registry = installed()
    for role, kind in _KINDS.items():
        given[role] = _by_name(kind, given.get(role))
    spec = Spec.read({"methods": methods, **given}, str)
    for method in spec.methods or ():
        registry.method(method)
    return spec, lambda: Runner(Workspace.open(workspace), data, resources, quiet, best_options)


def _by_name(kind: str, value: object) -> object:
    if isinstance(value, list | tuple):
        return [_by_name(kind, each) for each in value]
    if kind in ("ranker", "reward") and callable(value) and not isinstance(value, type):
        return admit(value)
    if isinstance(value, type) and issubclass(value, Reward):
        kind = "reward"
    return installed().admit(kind, value) if isinstance(value, type) else value

"""A finished run, loaded from tensors and JSON alone. It needs no dataset."""

import math
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from garbench.core import limits
from garbench.core.errors import InputError, describe, unknown, warn
from garbench.core.isolation import isolated
from garbench.interfaces.corpus import Part
from garbench.interfaces.method import Method
from garbench.interfaces.plugin import Plugin
from garbench.planning.choice import Choice
from garbench.planning.registry import installed, kind_of
from garbench.planning.rewards import Function, admit, find_reward
from garbench.protocol.stored_tasks import load_task
from garbench.runs.finished_runs import FinishedRun, find_run, noted_scale
from garbench.storage import formats
from garbench.storage.files import DamagedFileError, read_facts, read_tensors
from garbench.storage.keys.versions import code_of
from garbench.storage.workspace import WEIGHTS, Workspace
from garbench.training.build import trained
from garbench.training.devices import find_device
from garbench.training.sampling import draw


class Sampler:
    """Draws images from a finished run. `garbench.load` makes one."""

    def __init__(self, run: FinishedRun, method: Method, scale: float) -> None:
        self.key = run.key
        self.name: str = run.method["name"]
        self.seed: int = run.facts["seed"]
        self.conditions = method.task.groups if method.task.conditional else ()
        self.method, self.scale = method, scale

    def __repr__(self) -> str:
        return f"<Sampler of {self.name} seed {self.seed}, run {self.key}>"

    def sample(self, n: int, condition: str | None = None, seed: int | None = None) -> Tensor:
        """n uint8 images, N×C×H×W, on the CPU. A conditional run needs one of its `conditions`.

        The default seed is the run's own, which gives the samples that its row was measured on.
        """
        if not 1 <= n <= limits.SAMPLES:
            raise InputError(f"Cannot draw {n} images: ask for 1 to {limits.SAMPLES:,}.")
        group = self._group(condition)
        with isolated(self.method.task.device):
            return draw(self.method, n, group, self.seed if seed is None else int(seed))

    def prompts(self, n: int) -> list[str]:
        """Those of the first n samples, if the base takes any."""
        every = self.method.task.base and self.method.task.base.prompts
        return [each.text for each in every.at(every.in_turn(Part.TEST, n))] if every else []

    def _group(self, condition: str | None) -> int | None:
        if not self.conditions:
            if condition is not None:
                raise InputError(f"This run of {self.name} is not conditional.")
            return None
        if condition is None:
            raise InputError(f"This run needs a condition: {', '.join(self.conditions)}.")
        if condition not in self.conditions:
            raise unknown("condition", str(condition), self.conditions)
        return self.conditions.index(condition)


def load(
    run: str | type[Method],
    *,
    method: type[Method] | None = None,
    plugins: Sequence[type[Plugin]] = (),
    reward: str | Function | None = None,
    scale: float | None = None,
    workspace: str | Path | None = None,
    device: str = "auto",
) -> Sampler:
    """Load a finished run: by its key or a prefix, its MLflow run id, or its method if unambiguous.

    No code is stored with a run, so a method that is not installed needs its class: as `run`, or
    beside a key as `method`. So do its backbone and its proxy, in `plugins`, and a method that asks
    a function as it samples needs that `reward` again. A run under `--drift` draws at the `scale`
    at which it was last measured, unless you give another; 1 is as it was trained.
    """
    target = find_device(device)
    with isolated(target):
        for plugin in plugins:
            if (kind := kind_of(plugin)) != "method":
                installed().admit(kind, plugin)
        if reward is not None:
            find_reward(reward if isinstance(reward, str) else admit(reward))
        if isinstance(run, type):
            method, run = run, installed().method(run).name
        if not isinstance(run, str):
            raise InputError(f"Name one run, as text, not {run!r}.")
        place = Workspace.open(workspace, create=False)
        found = find_run(place, run, code_of(installed().method(method)) if method else None)
        choice = Choice("method", _plugin(found, method), found.method["options"])
        return _sampler(place, found, choice, target, scale)


def _sampler(
    workspace: Workspace,
    run: FinishedRun,
    choice: Choice[Method],
    device: torch.device,
    scale: float | None,
) -> Sampler:
    try:
        scale = noted_scale(workspace, run.key) if scale is None else scale
        weights, facts = read_tensors(workspace.job(run.key) / WEIGHTS, formats.WEIGHTS)
        task = load_task(workspace, facts["task"])
    except DamagedFileError as error:
        raise InputError(
            f"A file of the run {run.key} is missing or damaged ({error}). Repeat its "
            "`garbench run` to restore it."
        ) from error
    backbone = read_facts(workspace.task(facts["task"]), formats.TASK)["backbone"]
    for then, plugin in ((run.method, choice.plugin), (backbone, type(task.backbone))):
        if then["code"] != code_of(plugin):
            warn(
                f"The code of {plugin.name} has changed since the run {run.key}, so its samples "
                "may not be the ones that were measured."
            )
    if not 0 <= scale < math.inf or (scale != 1 and task.base is None):
        raise InputError(f"Bad scale {scale}: it must be 0 or more, and the run must be on a base.")
    try:
        method = trained(
            choice.plugin, choice.options, task.to(device), facts["seed"], weights, scale
        )
    except NotImplementedError:
        raise InputError(f"{choice.name} cannot be scaled: it has no `scale_change`.") from None
    except (InputError, RuntimeError) as error:
        raise InputError(
            f"The run {run.key} does not fit {choice.name} as it is now. Go back to the code "
            f"that trained it, or train it again. {describe(error)}"
        ) from error
    return Sampler(run, method, scale)


def _plugin(run: FinishedRun, given: type[Method] | None) -> type[Method]:
    name = run.method["name"]
    if given is not None and given.name != name:
        raise InputError(f"The run {run.key} is of {name}, not of {given.name}.")
    if given is None and name not in installed().plugins["method"]:
        raise InputError(
            f"The method {name} is not installed. Install it, or from Python pass its class: "
            f'garbench.load("{run.key}", method=TheClass).'
        )
    return installed().method(given or name)

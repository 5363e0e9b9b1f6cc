"""Builds a method for a task."""

from collections.abc import Callable, Hashable, Mapping
from typing import cast

import torch
from torch import Tensor, nn

from garbench.core.seeding import seed_everything
from garbench.interfaces.method import Method
from garbench.interfaces.options import Options
from garbench.interfaces.task import Task
from garbench.toolkit.aligner import Aligner


def why_skipped(plugin: type[Method], options: Options, task: Task) -> str | None:
    if task.conditional and plugin.conditioning == "none":
        return "it cannot be conditioned"
    if task.base is not None and plugin.works_on == "pixels":
        return "it needs pixels, and on a base methods see codes"
    if task.base and task.base.prompts and not _takes_prompts(plugin):
        return "it may compare samples of different prompts, and does not declare `takes_prompts`"
    if plugin.learns_from == "gradients" and not all(p.ranker.differentiable for p in task.proxies):
        return "it follows the reward's gradients, and this reward has none"
    return plugin.unsupported(options, task.for_group(0) if _is_split(plugin, task) else task)


def build(plugin: type[Method], options: Options, task: Task, seed: int) -> Method:
    """A freshly seeded method on the task's device."""
    seed_everything("build", seed)
    with task.device:
        if _is_split(plugin, task):
            return OnePerCondition(plugin, options, task)
        return plugin(options, task)


def trained(
    plugin: type[Method],
    options: Options,
    task: Task,
    seed: int,
    weights: Mapping[str, Tensor],
    scale: float = 1,
) -> Method:
    """A finished run, ready to sample at a scale."""
    method = build(plugin, options, task, seed)
    method.load_state_dict(weights)
    method.updates = task.steps
    if scale != 1:
        with torch.no_grad():
            method.scale_change(scale)
    return method.eval()


def _takes_prompts(plugin: type[Method]) -> bool:
    """An aligner that scores and samples through its helpers need not say so."""
    plain = issubclass(plugin, Aligner) and (plugin.sample, plugin.reward) == (
        Aligner.sample,
        Aligner.reward,
    )
    return bool(vars(plugin).get("takes_prompts", plain))


def _is_split(plugin: type[Method], task: Task) -> bool:
    return task.conditional and plugin.conditioning == "separate"


class OnePerCondition(Method):
    """A separate copy of a method for each condition, each with the whole budget."""

    def __init__(self, plugin: type[Method], options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.name = plugin.name  # type: ignore[misc]
        groups = range(len(task.groups))
        self.copies = nn.ModuleList(plugin(options, task.for_group(group)) for group in groups)

    @property
    def _methods(self) -> list[Method]:
        return cast("list[Method]", list(self.copies))

    @property
    def sampling_cost(self) -> float:
        return self._methods[0].sampling_cost

    def flow_of_samples(self, condition: int | None) -> Callable[[Tensor, Tensor], Tensor] | None:
        return self._methods[condition or 0].flow_of_samples(None)

    def scale_change(self, scale: float) -> None:
        for method in self._methods:
            method.scale_change(scale)

    def before_step(self) -> None:
        for method in self._methods:
            method.updates = self.updates
            method.before_step()

    def step_kind(self) -> Hashable | None:
        kinds = tuple(method.step_kind() for method in self._methods)
        return None if None in kinds else kinds

    def step(self) -> Mapping[str, Tensor]:
        return {
            f"{name}/{group}": loss
            for group, method in zip(self.task.groups, self._methods, strict=True)
            for name, loss in method.step().items()
        }

    def sample(self, n: int, condition: int | None = None) -> Tensor:
        method = self._methods[condition or 0]
        method.updates = self.updates
        return method.sample(n)

"""The contract that every method must pass, so that its numbers can be trusted."""

from typing import Any, get_args

import torch

from garbench.authoring.behaviour import check_behaviour
from garbench.authoring.faults import BreachError, stage
from garbench.authoring.placement import META, check_placement
from garbench.authoring.toy_tasks import toy_tasks
from garbench.core.errors import unknown
from garbench.core.isolation import isolated
from garbench.interfaces.method import Method
from garbench.interfaces.plugin import Preset
from garbench.interfaces.task import Task
from garbench.planning.choice import Choice, assign
from garbench.planning.registry import installed
from garbench.training.build import build, why_skipped


class ContractError(AssertionError):
    """A method breaks the contract. The message says what to fix."""


def check_method(method: str | type[Method], /, **options: Any) -> list[str]:
    """Check a method, given by name or as a class, in seconds, on tiny synthetic tasks.

    It runs with its `smoke` options, and any given here. Raises `AssertionError`, saying what to
    fix, if it breaks the contract. Otherwise returns advice: on what is allowed, but slow or odd.
    """
    __tracebackhide__ = True  # pytest then shows the author's test, not this function
    plugin = installed().method(method)
    _check_presets(plugin)
    settings = {f"method.{name}": value for name, value in options.items()}
    [choice] = assign([Choice.of("method", plugin, "smoke")], settings)
    advice: list[str] = []
    breaches: dict[str, tuple[str, BreachError]] = {}
    skipped: list[str] = []
    # Threads may add in any order, and these tensors are too small to gain from them.
    with isolated(threads=1):
        tasks = toy_tasks(plugin.conditioning != "none", with_base=plugin.works_on == "base")
        for description, task in tasks.items():
            advised = choice.nudged({} if plugin.own_network else task.backbone.method_defaults())
            try:
                if reason := _why_skipped(advised, task):
                    skipped.append(reason)
                else:
                    advice += _check(advised, task)
            except BreachError as breach:
                # One fault shows on every task, in words that differ only after the first few.
                breaches.setdefault(str(breach)[:24], (description, breach))
    if len(skipped) == len(tasks):
        reasons = "; ".join(dict.fromkeys(skipped))
        raise ContractError(f"{plugin.name} declines every task of the check: {reasons}.")
    if breaches:
        lines = [f"- On {description}: {breach}" for description, breach in breaches.values()]
        crash = next((b.__cause__ for _, b in breaches.values() if b.__cause__), None)
        raise ContractError("\n".join([f"{plugin.name} breaks the contract.", *lines])) from crash
    return list(dict.fromkeys(advice))


def _why_skipped(choice: Choice[Method], task: Task) -> str | None:
    with stage("unsupported()"):
        return why_skipped(choice.plugin, choice.options, task)


def _check(choice: Choice[Method], task: Task) -> list[str]:
    def on(device: torch.device) -> Method:
        return build(choice.plugin, choice.options, task.to(device), seed=0)

    def on_cpu() -> Method:
        with stage("Building the method"):
            method = on(torch.device("cpu"))
        if "updates" not in vars(method):
            raise BreachError("__init__ must first call super().__init__(options, task).")
        return method

    return check_behaviour(on_cpu) + check_placement(lambda: on(META))


def _check_presets(plugin: type[Method]) -> None:
    """A slip in `paper` would otherwise show only when the GPU is already booked."""
    presets, options = get_args(Preset), plugin.Options.model_fields
    slips = [unknown("preset", name, presets) for name in plugin.presets if name not in presets]
    for values in plugin.presets.values():
        slips += [unknown("option", name, options) for name in values if name not in options]
    if slips:
        raise ContractError(f"In the presets of {plugin.name}: {slips[0]}")

"""`--dry-run`: which jobs are done, and how long the rest would take. Nothing is trained."""

import heapq
import time
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from garbench.core.digest import digest
from garbench.core.errors import describe, warn
from garbench.core.isolation import isolated
from garbench.evaluation.prepared_task import Preparation
from garbench.execution.job import training_key
from garbench.interfaces.base import Base
from garbench.interfaces.method import Method
from garbench.interfaces.task import Task
from garbench.planning.choice import Choice
from garbench.planning.plan import Plan
from garbench.planning.sharing import terms_of
from garbench.protocol.base_samples import are_stored
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.protocol.rankers import Track
from garbench.storage.workspace import Workspace
from garbench.training import checkpoints
from garbench.training.build import build
from garbench.training.devices import arithmetic

TIMED_STEPS, TIMED_SECONDS = 20, 1.0  # whichever comes first
FEW_IMAGES = 64


@dataclass(frozen=True)
class Forecast:
    key: str
    """Equal for jobs that share their training."""
    plan: Plan
    method: Choice[Method]
    seed: int
    steps_done: int
    seconds: float | None
    """Of the training that is left; `None` if the method could not be timed."""


class Rehearsal(Preparation):
    """A task with the stored proxies, or else with untrained ones, which cost the same to run."""

    def __init__(self, plan: Plan, workspace: Workspace, device: torch.device) -> None:
        super().__init__(plan, workspace, device=device)
        self.device, self._paces = device, dict[str, float | None]()
        self._stored_base = self.pretraining and self.pretraining.stored(workspace)
        self.base = self._stored_base or (self.pretraining and self.pretraining.untrained())

    def stand_in(self, seed: int) -> tuple[Task, str]:
        """That seed's task, and its key."""
        draw, workspace, device = self.draw(seed), self.workspace, self.device
        fittings = [draw.fittings["proxy", goal.attribute] for goal in self.plan.goals]
        proxies = [proxy for fitting in fittings if (proxy := fitting.stored(workspace))]
        if len(proxies) == len(fittings) and self.base is self._stored_base:
            return self.stored_task(draw, proxies, device)
        # Then no job on this task has started either.
        untrained = [fitting.untrained() for fitting in fittings]
        return self.task(draw, untrained, device), digest(terms_of(self.plan), draw.seed)

    def _stand_ins(
        self, base: FrozenNetwork[Base], count: int, device: torch.device, track: Track
    ) -> Tensor:
        """Until they are all drawn no job has started, and a few serve to time one."""
        count = count if are_stored(base, count, self.workspace) else min(count, FEW_IMAGES)
        return super()._stand_ins(base, count, device, track)

    def forecast(self, plan: Plan, method: Choice[Method], seed: int) -> Forecast:
        task, task_key = self.stand_in(seed)
        key = training_key(task_key, method, seed, plan.spec.precision)
        if checkpoints.read_weights(folder := self.workspace.job(key)):
            return Forecast(key, plan, method, seed, plan.steps, 0)
        done, pace = checkpoints.saved_updates(folder), self._pace(method, task)
        return Forecast(key, plan, method, seed, done, pace and pace * (plan.steps - done))

    def _pace(self, method: Choice[Method], task: Task) -> float | None:
        if (key := digest(method.identity)) not in self._paces:
            try:
                with isolated(self.device):
                    self._paces[key] = self._time_steps(method, task)
            except Exception as error:
                warn(f"{method.label} could not be timed ({describe(error)}).")
                self._paces[key] = None
        return self._paces[key]

    def _time_steps(self, choice: Choice[Method], task: Task) -> float:
        """Seconds a step, on a copy that is thrown away."""
        method = build(choice.plugin, choice.options, task.to(self.device), seed=0).train()

        def step() -> None:
            method.before_step()
            for loss in method.step().values():
                loss.item()  # waits for the device
            method.updates += 1

        with arithmetic(self.device, self.plan.spec.precision):
            step()  # the first one allocates, and picks kernels
            started, most = time.perf_counter(), min(TIMED_STEPS, self.plan.steps - 1)
            while method.updates <= most and time.perf_counter() - started < TIMED_SECONDS:
                step()
        return (time.perf_counter() - started) / max(1, method.updates - 1)


def total_seconds(forecasts: Sequence[Forecast], slots: int) -> float:
    """When the last job would end, if each took the first free slot."""
    ends = [0.0] * slots
    for seconds in {forecast.key: forecast.seconds or 0 for forecast in forecasts}.values():
        heapq.heapreplace(ends, ends[0] + seconds)
    return max(ends)

"""`--dry-run`: which jobs are done, and how long the rest would take. Nothing is trained."""

import heapq
import time
from collections.abc import Iterator, Sequence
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
        fittings = [self.fittings["proxy", goal.attribute] for goal in plan.goals]
        proxies = [proxy for fitting in fittings if (proxy := fitting.stored(workspace))]
        pretrained = self.pretraining.stored(workspace) if self.pretraining else None
        self.base = pretrained or (self.pretraining.untrained() if self.pretraining else None)
        if len(proxies) == len(fittings) and self.base is pretrained:
            self.stand_in, self.task_key = self.stored_task(proxies, device)
        else:  # then no job on this task has started either
            self.stand_in = self.task([fitting.untrained() for fitting in fittings], device)
            self.task_key = terms_of(plan)

    def _stand_ins(
        self, base: FrozenNetwork[Base], count: int, device: torch.device, track: Track
    ) -> Tensor:
        """Until they are all drawn no job has started, and a few serve to time one."""
        count = count if are_stored(base, count, self.workspace) else min(count, FEW_IMAGES)
        return super()._stand_ins(base, count, device, track)

    def forecasts(self, plan: Plan, method: Choice[Method]) -> Iterator[Forecast]:
        for seed in plan.spec.seeds:
            key = training_key(self.task_key, method, seed, plan.spec.precision)
            folder = self.workspace.job(key)
            if checkpoints.read_weights(folder):
                yield Forecast(key, plan, method, seed, plan.steps, 0)
                continue
            done, pace = checkpoints.saved_updates(folder), self._pace(method)
            yield Forecast(key, plan, method, seed, done, pace and pace * (plan.steps - done))

    def _pace(self, method: Choice[Method]) -> float | None:
        if (key := digest(method.identity)) not in self._paces:
            try:
                with isolated(self.device):
                    self._paces[key] = self._time_steps(method)
            except Exception as error:
                warn(f"{method.label} could not be timed ({describe(error)}).")
                self._paces[key] = None
        return self._paces[key]

    def _time_steps(self, choice: Choice[Method]) -> float:
        """Seconds a step, on a copy that is thrown away."""
        method = build(choice.plugin, choice.options, self.stand_in.to(self.device), seed=0).train()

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

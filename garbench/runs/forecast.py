"""`--dry-run`: which jobs are done, and how long the rest would take. Nothing is trained."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from garbench.core.digest import digest
from garbench.core.errors import InputError, describe, warn
from garbench.core.images import to_uint8
from garbench.core.isolation import isolated
from garbench.core.layout import moved
from garbench.evaluation.base_pool import MOST, PER_SAMPLE
from garbench.evaluation.prepared_task import Preparation
from garbench.evaluation.samples import enough_of
from garbench.execution.job import training_key
from garbench.interfaces.base import Base
from garbench.interfaces.corpus import Part
from garbench.interfaces.method import Method
from garbench.interfaces.task import Task
from garbench.planning.choice import Choice
from garbench.planning.plan import Plan
from garbench.planning.sharing import terms_of
from garbench.planning.spec import Spec
from garbench.protocol.base_samples import are_stored
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.protocol.rankers import Fitting, Track
from garbench.protocol.split import indices
from garbench.runs.runner import Runner
from garbench.runs.stopwatch import Stopwatch, gigaflop
from garbench.storage.workspace import Workspace
from garbench.training import checkpoints
from garbench.training.build import build
from garbench.training.devices import arithmetic
from garbench.training.events import Progress

FEW_IMAGES = 64
SCALES, CURVE_SAMPLES, CONTROL_IMAGES = 2.5, 640, 4000  # the usual numbers that are measured
METRICS, DRIFT = 0.07, 0.04  # gigaflops for each sample, of the metrics' own arithmetic


@dataclass(frozen=True)
class Forecast:
    key: str
    """Equal for jobs that share their training."""
    plan: Plan
    method: Choice[Method]
    seed: int
    steps_done: int
    seconds: float | None
    """To train and measure it; `None` if the method could not be timed."""


class Rehearsal(Preparation):
    """A task with the stored networks, or else with untrained ones, which cost the same to run."""

    def __init__(
        self, plan: Plan, workspace: Workspace, device: torch.device, costs: dict[str, float | None]
    ) -> None:
        """`costs` keeps what a job takes, for other tasks on the same data."""
        super().__init__(plan, workspace, device=device)
        self.device, self._costs, self._watch = device, costs, Stopwatch(device)
        self._stored_base = self.pretraining.stored(workspace) if self.pretraining else None
        if self.pretraining:
            self.base = self._stored_base or self.pretraining.untrained()
        self._tasks: dict[int | None, tuple[Task, str]] = {}

    def stand_in(self, seed: int) -> tuple[Task, str]:
        """That seed's task, and its key."""
        draw, device = self.draw(seed), self.device
        if draw.seed not in self._tasks:
            fittings = [draw.fittings["proxy", goal.attribute] for goal in self.plan.goals]
            proxies = [proxy for each in fittings if (proxy := each.stored(self.workspace))]
            if len(proxies) == len(fittings) and self.base is self._stored_base:
                self._tasks[draw.seed] = self.stored_task(draw, proxies, device)
            else:  # then no job on this task has started either
                task = self.task(draw, [each.untrained() for each in fittings], device)
                self._tasks[draw.seed] = task, digest(terms_of(self.plan), draw.seed)
        return self._tasks[draw.seed]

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
        terms = digest(method.identity, plan.dataset.identity, plan.steps, plan.samples, task.shape)
        if terms not in self._costs:
            try:
                with isolated(self.device):
                    self._costs[terms] = self._time_job(method, task, bool(plan.drift))
            except Exception as error:
                warn(f"{method.label} could not be timed ({describe(error)}).")
                self._costs[terms] = None
        done, whole = checkpoints.saved_updates(folder), self._costs[terms]
        return Forecast(key, plan, method, seed, done, whole and whole * (1 - done / plan.steps))

    def shared_seconds(self) -> float:
        """What comes before and after the jobs: the rankers, the base and the reference rows."""
        needed = (draw.fittings[key] for draw in self._draws.values() for key in self.needed)
        unfitted = {f.key: f for f in needed if type(f) is Fitting and not f.stored(self.workspace)}
        watch, pretraining, seconds = self._watch, self.pretraining, 0.0
        for fitting in unfitted.values():
            seconds += watch.time(fitting.fitted, self.device, watch.track)
        if pretraining and not (self._stored_base or pretraining.shipped):
            base, images = moved(pretraining.build(), self.device), pretraining.images
            seconds += watch.time(base.train().fit, images.to(self.device), watch.track)
        real, judged = len(indices(self.corpus, Part.VALIDATION)), self._per_image("judge")
        seconds += real * (2 * judged + self._per_image("encoder") / 2)
        pool = min(PER_SAMPLE * self.plan.samples, MOST) * bool(self.base)
        if self.official:  # it ships its reference rows, and most of what is measured of its pool
            return seconds + pool * self._per_image("proxy") * len(self._draws)
        seconds += CONTROL_IMAGES * judged + 3 * self._measuring(min(real, self.plan.samples))
        return seconds + (pool and pool * (judged + self._per_image("base")))

    def _time_job(self, choice: Choice[Method], task: Task, scaled: bool) -> float:
        """On a copy that is thrown away."""
        task, count = task.to(self.device), self.plan.samples
        method = build(choice.plugin, choice.options, task, seed=0).train()
        batch = min(FEW_IMAGES, task.base.batch_size if task.base else FEW_IMAGES)

        def train() -> None:
            with arithmetic(self.device, self.plan.spec.precision):
                for method.updates in self._watch.track(range(task.steps)):
                    method.before_step()
                    method.step()

        def sample() -> None:
            with torch.no_grad():
                task.pixels(method.eval().sample(batch, 0 if task.conditional else None))

        training, drawing = self._watch.time(train), self._watch.time(sample) / batch
        rest = self._measuring(count) + (count + CURVE_SAMPLES) * drawing
        if scaled:
            rest += (SCALES - 1) * count * (drawing + self._per_image("judge") + DRIFT * gigaflop())
        else:
            rest += self._measuring(CURVE_SAMPLES, few=False)
        return training + rest * (len(task.groups) if task.conditional else 1)

    def _measuring(self, count: int, few: bool = True) -> float:
        costly = min(count, enough_of(self.plan.samples)) if self.base and few else count
        seconds = costly * (self._per_image("encoder") + METRICS * gigaflop())
        return seconds + count * (self._per_image("judge") + DRIFT * gigaflop() * bool(self.base))

    def _per_image(self, role: str) -> float:
        if (key := digest(role, self.plan.dataset.identity)) not in self._costs:
            images = self.corpus.images[: min(FEW_IMAGES, self._batch)]
            work = self._draw_from_base if role == "base" else self._networks[role].measure
            more = (None, "forward", self.prompts) if role in ("proxy", "judge") else ()
            times = (self._watch.time(work, images, self.device, *more) for _ in range(2))
            self._costs[key] = min(times) / len(images)
        return self._costs[key] or 0

    @torch.no_grad()
    def _draw_from_base(self, like: Tensor, device: torch.device) -> None:
        assert self.base
        base = moved(self.base.network, device)
        noise = base.prompted(torch.randn(len(like), base.code_size, device=device))
        to_uint8(base.decode(base.generate(noise)))
        base.cpu()

    @property
    def _batch(self) -> int:
        return self.base.network.batch_size if self.base else FEW_IMAGES

    @cached_property
    def _networks(self) -> dict[str, FrozenNetwork[Any]]:
        fittings = {
            role: self.draw().fittings[role, self.attributes[0]] for role in ("proxy", "judge")
        }
        rankers = {k: f.stored(self.workspace) or f.untrained() for k, f in fittings.items()}
        return rankers | {"encoder": self.encoder}


def forecast_run(runner: Runner, specs: Sequence[Spec]) -> tuple[list[Forecast], float]:
    """What `run` would have to do: its jobs, and the seconds of what they share."""
    plans = [runner.with_images(plan) for plan in runner.plans(specs, [])]
    count = sum(len(plan.named_methods) * len(plan.spec.seeds) for plan in plans)
    runner.share_cores(plans, count, count)
    forecasts, costs, shared = dict[object, Forecast](), dict[str, float | None](), 0.0
    for terms in dict.fromkeys(all_terms := [terms_of(plan) for plan in plans]):
        alike = [plan for plan, own in zip(plans, all_terms, strict=True) if own == terms]
        runner.display.update("forecast", alike[0].dataset_name, Progress("timing a few steps"))
        rehearsal = Rehearsal(alike[0], runner.workspace, runner.device, costs)
        runner.display.say_once(rehearsal.notice)
        task, key = rehearsal.stand_in(alike[0].spec.seeds[0])
        if not (forecasts and alike[0].spec.benchmark):
            study = rehearsal.study_key(key)
        with isolated(runner.device, runner.resources.threads):
            found = [
                rehearsal.forecast(plan, method, seed)
                for plan in alike
                for method, _ in runner.methods(plan, task, study)
                for seed in plan.spec.seeds
            ]
        forecasts |= {(terms, each.key): each for each in found}
        shared += rehearsal.shared_seconds() if any(each.seconds for each in found) else 0
    if not forecasts:
        raise InputError("None of the methods can do this task.")
    return list(forecasts.values()), shared


def total_seconds(forecasts: Sequence[Forecast], slots: int) -> float:
    """When the last job would end, if each took the first free slot."""
    ends = [0.0] * slots
    for seconds in {forecast.key: forecast.seconds or 0 for forecast in forecasts}.values():
        heapq.heapreplace(ends, ends[0] + seconds)
    return max(ends)

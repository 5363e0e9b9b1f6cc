"""Runs a job in a folder: reuses it if finished, resumes it if interrupted, then evaluates it."""

import math
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NoReturn

import torch
from filelock import Timeout
from torch import Tensor

from garbench.core.digest import digest
from garbench.core.errors import InputError, describe
from garbench.core.isolation import CPU, isolated
from garbench.evaluation.checks import would_be_flagged
from garbench.evaluation.prepared_task import PreparedTask
from garbench.evaluation.samples import Samples, SamplingError
from garbench.evaluation.stored import measure_all, previews_of
from garbench.execution.job import Job
from garbench.execution.scaling import scaling_of
from garbench.interfaces.method import SIGNALS, Method
from garbench.storage.files import Stored, lock_for, write_bytes
from garbench.storage.results import CHECKED, CURVE, Point, Result
from garbench.storage.thumbnails import save_grid
from garbench.storage.workspace import GRID, TRACEBACK
from garbench.toolkit.aligner import Aligner
from garbench.training import checkpoints, sampling
from garbench.training.build import build, trained
from garbench.training.events import Listener, Progress, StopJob, Written
from garbench.training.gradient_check import guard
from garbench.training.loop import train
from garbench.training.provenance import provenance
from garbench.training.stepping import Stepper


@dataclass
class Worker:
    job: Job
    prepared: PreparedTask
    folder: Path
    device: torch.device
    emit: Listener
    capture: bool = False

    def run(self) -> Result:
        """Never raises for a fault of the method's: that becomes the Result's `error`."""
        try:
            with claimed(self.folder, self.emit), isolated(self.device):
                (self.folder / TRACEBACK).unlink(missing_ok=True)
                _refuse_other_defaults(self.job, self.folder)
                return self._evaluate(checkpoints.read_weights(self.folder) or self._train())
        except StopJob:
            raise
        except Exception as error:
            with suppress(OSError):
                write_bytes(
                    self.folder / TRACEBACK, traceback.format_exc().encode(errors="replace")
                )
            facts = {"error": describe(error), "provenance": provenance(self.device)}
            return self.job.blank.model_copy(update=facts)

    def _train(self) -> Stored:
        guard(self.prepared.task.to(CPU).backbone, self.device)
        job, choice = self.job, self.job.method
        method = build(choice.plugin, choice.options, self.prepared.task.to(self.device), job.seed)
        train(
            Stepper(method, job.seed, job.precision, self.capture),
            self.folder,
            self.emit,
            partial(self._look, method),
            self.prepared.setup.key,
            self.prepared.setup.samples,
            task=self.prepared.task_key,
            method=job.method.identity | {"options": job.method.values},
            seed=job.seed,
        )
        stored = checkpoints.read_weights(self.folder)
        assert stored is not None
        return stored

    def _evaluate(self, stored: Stored) -> Result:
        choice, task = self.job.method, cache(partial(self.prepared.task.to, self.device))

        def method_at(scale: float) -> Method:
            """Always from the stored weights, so that a loaded run gives the samples measured."""
            self.emit(Progress("evaluating"))
            return trained(choice.plugin, choice.options, task(), self.job.seed, stored[0], scale)

        @cache
        def samples_at(scale: float) -> Samples:
            return self._samples(cache(partial(method_at, scale)), self.prepared.setup.samples)

        result = _result(self.job, samples_at, self.folder, stored)
        if result.grid != GRID and not (self.folder / result.grid).exists():
            self._save_grid(samples_at(result.scale), result.grid)
        return result

    def _samples(self, method: Callable[[], Method], count: int) -> Samples:
        def draw(n: int, condition: int | None) -> Tensor:
            asked = self.prepared.setup.networks.asked
            return sampling.draw(method(), n, condition, self.job.seed, prompts=asked)

        return Samples(self.prepared.setup, draw, count, self.device, method)

    def _save_grid(self, samples: Samples, name: str) -> None:
        blocks = [samples.get(samples.count, each).images for each in samples.setup.conditions]
        with suppress(OSError):  # a full disk must not cost the training
            save_grid(blocks, self.folder / name)
            self.emit(Written(name))

    def _look(self, method: Method) -> list[Point]:
        """Save a grid of the current samples, and unless they are flagged, add to the curves."""
        samples = self._samples(lambda: method, sampling.batch_size(method.task))
        last = method.updates == method.task.steps
        self._save_grid(samples, GRID if last else f"samples-{method.updates:09d}.png")
        followed = [each for each in self.prepared.setup.metrics if each.plugin.curve]
        if self.job.blank.aim or not followed:  # a scaled run's curve is along its scale
            return []
        flagged = would_be_flagged(samples)
        return [Point(CHECKED, method.updates, float(flagged))] + [
            Point(CURVE + key, method.updates, value)
            for choice in ([] if flagged else followed)
            for key, value in samples.measure(choice).values.items()
        ]


@contextmanager
def claimed(folder: Path, emit: Listener) -> Iterator[None]:
    """Hold a job's folder, so that two commands never both train it."""
    lock = lock_for(folder)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=1)
        except Timeout:
            emit(Progress("waiting for another process that runs it"))
    try:
        yield
    finally:
        lock.release()


def stored_result(job: Job, prepared: PreparedTask, folder: Path) -> Result | None:
    """The result of a job that is trained and measured. It draws no sample."""

    def refuse(*_: object) -> NoReturn:
        raise SamplingError

    _refuse_other_defaults(job, folder)
    if stored := checkpoints.read_weights(folder):
        samples = Samples(prepared.setup, refuse, prepared.setup.samples, CPU, refuse)
        with suppress(SamplingError):
            return _result(job, lambda _: samples, folder, stored)
    return None


def _refuse_other_defaults(job: Job, folder: Path) -> None:
    """A default is not in the key, so a change of it that raised no version would pass unseen."""
    for name, then in checkpoints.trained_with(folder).items():
        if name in job.blank.unkeyed and (now := job.blank.options[name]) != then:
            raise InputError(
                f"its option {name} now defaults to {now}, and it was trained with {then}. Raise "
                "the method's `version`."
            )


def _result(
    job: Job, samples_at: Callable[[float], Samples], folder: Path, stored: Stored
) -> Result:
    weights, facts = stored
    journal, origin = checkpoints.Journal(**facts["journal"]), digest(job.key, weights)
    samples, aim, limit = samples_at(1), job.blank.aim, job.blank.board.queries
    journal.hand_to(samples.setup.key)
    if aim:
        spare = math.inf if limit is None else limit - (journal.training_queries or 0)
        hook = job.method.plugin.scale_change.__qualname__  # adding one needs no new version
        found = scaling_of(job.blank, samples_at, spare, digest(origin, hook), folder)
        aim, journal.sampling_cost = found.aim, found.sampling_cost
        journal.queries_per_sample = found.queries_per_sample
    if aim and aim.scale and aim.scale != 1:
        samples, origin = samples_at(aim.scale), digest(origin, aim.scale)
    recorded = {name: value for name, value in journal if name in Result.model_fields}
    if journal.training_queries is not None:  # the first release did not count
        count = journal.training_queries + math.ceil(samples.count * journal.queries_per_sample)
        seen = "gradients" if journal.used_gradients else "scores" if count else ""
        recorded["queries"] = count
        recorded["learns_from"] = max(seen, job.blank.learns_from, key=SIGNALS.index)
        if limit is not None and count > limit:
            raise InputError(
                f"it takes {count:,} queries with these samples, over --queries {limit:,}."
            )
    if base := samples.setup.networks.base:
        # A backbone's generator is one pass of the base. Other networks count the flow's steps.
        own = issubclass(job.method.plugin, Aligner) or job.blank.own_network
        cost = journal.sampling_cost / (base.network.sampling_steps if own else 1)
        # One that has several images scored for each sample has drawn them, whatever it declares.
        scored = journal.queries_per_sample / len(samples.setup.networks.goals)
        recorded["cost_over_base"] = cost if cost > 1 else max(cost, scored)
    recorded["aim"] = aim
    recorded["measurements"] = measure_all(samples, origin, folder)
    recorded["previews"] = previews_of(samples, origin, folder)
    return job.blank.model_copy(update=recorded)

"""Runs a job in a folder: reuses it if finished, resumes it if interrupted, then evaluates it."""

import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import torch
from filelock import Timeout
from torch import Tensor

from garbench.errors import describe
from garbench.evaluation.evaluation import Samples
from garbench.evaluation.grids import GRID, save_grid
from garbench.evaluation.stored import measure_all, portraits_of
from garbench.execution import gpu_meter
from garbench.execution.events import Curves, Listener, Progress, StopJob, Written
from garbench.execution.job import Job
from garbench.interfaces.method import Method
from garbench.protocol.bench import Bench
from garbench.provenance import provenance
from garbench.results import Point, Result
from garbench.storage.digest import digest
from garbench.storage.files import lock_for, write_bytes
from garbench.training import checkpoints, sampling
from garbench.training.build import build
from garbench.training.checkpoints import CURVE, WEIGHTS, Journal
from garbench.training.stepping import STRETCH, Stepper

TRACEBACK = "traceback.txt"
LOSS_POINTS, CHECKPOINTS, LOOKS = 100, 10, 5  # how many of each a run gets, evenly spaced
CHECKPOINT_SECONDS = 60  # and at least this often
LOOK_SAMPLES = 128


@dataclass
class Worker:
    job: Job
    bench: Bench
    folder: Path
    device: torch.device
    emit: Listener
    capture: bool = False

    def run(self) -> Result:
        """Never raises for a fault of the method's: that becomes the Result's `error`."""
        try:
            with claimed(self.folder, self.emit):
                (self.folder / TRACEBACK).unlink(missing_ok=True)
                return self._train_and_evaluate()
        except StopJob:
            raise
        except Exception as error:
            with suppress(OSError):
                write_bytes(self.folder / TRACEBACK, traceback.format_exc().encode())
            facts = {"error": describe(error), "provenance": provenance(self.device)}
            return self.job.blank.model_copy(update=facts)

    def _train_and_evaluate(self) -> Result:
        stored = checkpoints.read_weights(self.folder)
        if stored is None:
            with gpu_meter.GpuMeter(self.device) as meter:
                self._train(meter)
            stored = checkpoints.read_weights(self.folder)
            assert stored is not None
        weights, facts = stored

        @cache
        def trained() -> Method:
            """Always from the stored weights, so that a loaded run gives the samples measured."""
            self.emit(Progress("evaluating"))
            method = self._build()
            method.load_state_dict(weights)
            method.updates = method.task.steps
            return method

        def draw(n: int, condition: int | None) -> Tensor:
            return sampling.draw(trained(), n, condition, self.job.seed)

        yardstick = self.bench.yardstick
        samples = Samples(yardstick, draw, yardstick.samples, self.device)
        return _result(self.job, samples, self.folder, weights, facts)

    def _build(self) -> Method:
        choice, task = self.job.method, self.bench.task.to(self.device)
        return build(choice.plugin, choice.options, task, self.job.seed)

    def _train(self, meter: gpu_meter.GpuMeter) -> None:
        method = self._build()
        journal = checkpoints.resume(self.folder, method)
        journal.hand_to(self.bench.yardstick.key)
        journal.provenance = provenance(self.device)
        journal.sampling_cost = method.sampling_cost
        stepper = Stepper(method, self.job.seed, self.job.precision, self.capture)
        steps, saved_at = method.task.steps, time.monotonic()
        self.emit(Progress("training", method.updates, steps))

        def due(times: int) -> bool:
            return method.updates * times // steps > (method.updates - STRETCH) * times // steps

        while not stepper.finished:
            started = time.perf_counter()
            losses = stepper.advance()
            journal.seconds += time.perf_counter() - started
            if due(LOSS_POINTS):
                journal.history += [
                    Point(f"loss/{k}", method.updates, v) for k, v in losses.items()
                ]
                journal.history += meter.points(method.updates)
            if due(LOOKS):
                journal.history += self._look(method)
            overdue = time.monotonic() - saved_at > CHECKPOINT_SECONDS
            if (due(CHECKPOINTS) or overdue) and not stepper.finished:
                saved_at = time.monotonic()
                if path := checkpoints.save_checkpoint(self.folder, method, journal):
                    self.emit(Written(path.name))
                self.emit(Curves(tuple(journal.history)))
            self.emit(Progress("training", method.updates, steps))
        journal.provenance |= gpu_meter.summary(journal.history)
        checkpoints.save_weights(
            self.folder,
            method,
            journal,
            task=self.bench.task_key,
            method=self.job.method.identity,
            seed=self.job.seed,
        )
        self.emit(Written(WEIGHTS))

    def _look(self, method: Method) -> list[Point]:
        """Save a grid of the current samples, and measure the metrics that have curves."""
        yardstick = self.bench.yardstick

        def draw(n: int, condition: int | None) -> Tensor:
            return sampling.draw(method, n, condition, self.job.seed)

        samples = Samples(yardstick, draw, LOOK_SAMPLES, self.device)
        blocks = [samples.get(LOOK_SAMPLES, condition).images for condition in yardstick.conditions]
        name = GRID if method.updates == method.task.steps else f"samples-{method.updates:09d}.png"
        with suppress(OSError):  # a full disk must not cost the training
            save_grid(blocks, self.folder / name)
            self.emit(Written(name))
        return [
            Point(CURVE + key, method.updates, value)
            for choice in yardstick.metrics
            if choice.plugin.curve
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


def stored_result(job: Job, bench: Bench, folder: Path) -> Result | None:
    """The result of a job that is trained and measured. It computes nothing."""
    if stored := checkpoints.read_weights(folder):
        samples = _Measured(bench.yardstick, _refuse, bench.yardstick.samples, torch.device("cpu"))
        with suppress(_NotMeasuredError):
            return _result(job, samples, folder, *stored)
    return None


def _result(
    job: Job, samples: Samples, folder: Path, weights: dict[str, Tensor], facts: dict[str, Any]
) -> Result:
    journal = Journal.read(facts)
    journal.hand_to(samples.yardstick.key)
    recorded = {name: value for name, value in vars(journal).items() if name in Result.model_fields}
    origin = digest(job.key, weights)
    recorded["measurements"] = measure_all(samples, origin, folder)
    recorded["portraits"] = portraits_of(samples, origin, folder)
    return job.blank.model_copy(update=recorded)


class _NotMeasuredError(Exception):
    pass


def _refuse(*_: object) -> NoReturn:
    raise _NotMeasuredError


class _Measured(Samples):
    """Samples of which only the stored measurements can be had."""

    def measure(self, choice: object) -> NoReturn:
        _refuse()

    def get(self, n: int, condition: int | None) -> NoReturn:
        _refuse()

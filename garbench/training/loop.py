"""The training loop: it resumes, steps, records curves, and saves."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from garbench.core.errors import InputError
from garbench.interfaces.method import Method
from garbench.storage.results import Point
from garbench.storage.workspace import WEIGHTS
from garbench.training import checkpoints, gpu_meter
from garbench.training.events import Curves, Listener, Progress, Written
from garbench.training.provenance import provenance
from garbench.training.sampling import queries_per_sample
from garbench.training.stepping import STRETCH, Stepper

LOSS_POINTS, CHECKPOINTS, LOOKS = 100, 10, 5  # how many of each a run gets, evenly spaced
CHECKPOINT_SECONDS = 60  # and at least this often


def train(
    stepper: Stepper,
    folder: Path,
    emit: Listener,
    look: Callable[[], list[Point]],
    measured_by: str,
    samples: int,
    **facts: Any,
) -> None:
    """Train to the end, and store `facts` with the checkpoints and the weights.

    `look` measures the method as it stands, by the evaluation setup whose key is `measured_by`.
    A limit on queries must also leave enough to draw so many `samples`.
    """
    method, steps = stepper.method, stepper.method.task.steps
    journal = checkpoints.resume(folder, method)
    journal.hand_to(measured_by)
    journal.provenance = provenance(method.task.device)
    if not math.isfinite(cost := float(method.sampling_cost)):
        raise ValueError(f"its sampling_cost is {cost}")
    journal.sampling_cost = cost
    queries = method.task.queries
    if journal.training_queries is not None:
        queries.count, queries.with_gradients = journal.training_queries, journal.used_gradients
    _reserve(method, samples)
    saved_at = time.monotonic()
    emit(Progress("training", method.updates, steps))

    def due(times: int) -> bool:
        return method.updates * times // steps > (method.updates - STRETCH) * times // steps

    with gpu_meter.GpuMeter(method.task.device) as meter:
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
                with queries.apart():  # curves are the harness's wish, and not the method's
                    journal.history += look()
                    asks = queries.count > 0
                if asks and stepper.finished:
                    journal.queries_per_sample = queries_per_sample(method)
            journal.training_queries, journal.used_gradients = queries.count, queries.with_gradients
            overdue = time.monotonic() - saved_at > CHECKPOINT_SECONDS
            if (due(CHECKPOINTS) or overdue) and not stepper.finished:
                saved_at = time.monotonic()
                if path := checkpoints.save_checkpoint(folder, method, journal, **facts):
                    emit(Written(path.name))
                emit(Curves(tuple(journal.history)))
            emit(Progress("training", method.updates, steps))
    if stepper.stopped_at is not None:
        journal.provenance["out_of_queries_at"] = stepper.stopped_at
    journal.provenance |= gpu_meter.summary(journal.history)
    checkpoints.save_weights(folder, method, journal, **facts)
    emit(Written(WEIGHTS))


def _reserve(method: Method, samples: int) -> None:
    if (limit := method.task.query_limit) is None:
        return
    queries, sampling = method.task.queries, math.ceil(samples * queries_per_sample(method))
    queries.allowed = limit - sampling
    if queries.count > queries.allowed:
        raise InputError(
            f"it needs {queries.count + sampling:,} queries to start and to draw {samples:,} "
            f"samples, and --queries allows {limit:,}."
        )

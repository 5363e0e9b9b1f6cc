"""The training loop: it resumes, steps, records curves, and saves."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from garbench.storage.results import Point
from garbench.storage.workspace import WEIGHTS
from garbench.training import checkpoints, gpu_meter
from garbench.training.events import Curves, Listener, Progress, Written
from garbench.training.provenance import provenance
from garbench.training.stepping import STRETCH, Stepper

LOSS_POINTS, CHECKPOINTS, LOOKS = 100, 10, 5  # how many of each a run gets, evenly spaced
CHECKPOINT_SECONDS = 60  # and at least this often


def train(
    stepper: Stepper,
    folder: Path,
    emit: Listener,
    look: Callable[[], list[Point]],
    measured_by: str,
    **facts: Any,
) -> None:
    """Train to the end, and store `facts` with the checkpoints and the weights.

    `look` measures the method as it stands, by the evaluation setup whose key is `measured_by`.
    """
    method, steps = stepper.method, stepper.method.task.steps
    journal = checkpoints.resume(folder, method)
    journal.hand_to(measured_by)
    journal.provenance = provenance(method.task.device)
    if not math.isfinite(cost := float(method.sampling_cost)):
        raise ValueError(f"its sampling_cost is {cost}")
    journal.sampling_cost = cost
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
                journal.history += look()
            overdue = time.monotonic() - saved_at > CHECKPOINT_SECONDS
            if (due(CHECKPOINTS) or overdue) and not stepper.finished:
                saved_at = time.monotonic()
                if path := checkpoints.save_checkpoint(folder, method, journal, **facts):
                    emit(Written(path.name))
                emit(Curves(tuple(journal.history)))
            emit(Progress("training", method.updates, steps))
    journal.provenance |= gpu_meter.summary(journal.history)
    checkpoints.save_weights(folder, method, journal, **facts)
    emit(Written(WEIGHTS))

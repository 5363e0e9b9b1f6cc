"""Exactly what happens to a method's weights. A change raises the training's version."""

import math

from garbench.core.seeding import seed_everything
from garbench.interfaces.method import Method
from garbench.interfaces.queries import OutOfQueriesError
from garbench.planning.spec import Precision
from garbench.training.capture import CapturedSteps
from garbench.training.devices import arithmetic

# Each stretch is seeded anew and checkpoints fall between stretches. So a checkpoint needs no
# random state, and sampling or resuming between stretches cannot alter the result.
STRETCH = 25


class DivergedError(Exception):
    pass


class Stepper:
    def __init__(
        self, method: Method, seed: int, precision: Precision = "float32", capture: bool = False
    ) -> None:
        self.method, self.seed, self.precision = method, seed, precision
        self.step = CapturedSteps(method) if capture else method.step
        self.stopped_at: int | None = None
        """The step at which it ran out of queries."""

    @property
    def finished(self) -> bool:
        return self.method.updates >= self.method.task.steps

    def advance(self) -> dict[str, float]:
        """Train for one stretch, and return its last losses: the only wait for the device."""
        method = self.method.train()
        seed_everything("train", self.seed, method.updates)
        with arithmetic(method.task.device, self.precision):
            for _ in range(min(STRETCH, method.task.steps - method.updates)):
                try:
                    method.before_step()
                    losses = self.step()
                except OutOfQueriesError:
                    self.stopped_at, method.updates = method.updates, method.task.steps
                    return {}
                method.updates += 1
        values = {name: float(loss.detach()) for name, loss in losses.items()}
        for name, value in values.items():
            if not math.isfinite(value):
                raise DivergedError(f"the {name} loss is {value} at step {method.updates}")
        return values

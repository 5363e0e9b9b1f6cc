"""Times long work by doing a little of it."""

import time
from collections.abc import Callable, Iterator
from functools import cache

import torch

STEPS, SECONDS = 20, 1.0  # of a loop, whichever comes first


class Stopwatch:
    """Its `track` cuts each loop short, and counts the time that the rest would have taken."""

    def __init__(self, device: torch.device) -> None:
        self.device, self._skipped = device, 0.0

    def time(self, work: Callable[..., object], *arguments: object) -> float:
        self._skipped, started = 0, self._now()
        work(*arguments)
        return self._now() - started + self._skipped

    def track(self, steps: range, what: str = "") -> Iterator[int]:
        yield from steps[:1]  # it picks kernels, and may prepare what the others use
        started = self._now()
        for done, step in enumerate(steps[1:], 1):
            yield step
            if (taken := self._now() - started) > SECONDS or done == STEPS:
                self._skipped += taken / done * (len(steps) - 1 - done)
                return

    def _now(self) -> float:
        if self.device.type != "cpu":
            torch.get_device_module(self.device).synchronize()
        return time.perf_counter()


@cache
def gigaflop() -> float:
    """The seconds that one takes on this machine's CPU, as a unit for work that is not timed."""
    square = torch.ones(512, 512)
    return min(Stopwatch(square.device).time(square.mm, square) for _ in range(5)) / 0.27

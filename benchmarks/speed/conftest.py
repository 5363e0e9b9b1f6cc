import time

import pytest
import torch

from garbench.core.isolation import isolated
from garbench.training.devices import find_device, keep_freed_memory


@pytest.fixture(scope="session")
def device():
    found = find_device("auto")
    keep_freed_memory()
    with isolated(found):
        yield found


@pytest.fixture
def timed(device):
    def seconds(work):
        if device.type != "cpu":
            torch.accelerator.synchronize()
        started = time.perf_counter()
        work()
        if device.type != "cpu":
            torch.accelerator.synchronize()
        return time.perf_counter() - started

    return seconds


@pytest.fixture
def report(benchmark):
    """Prints figures, and keeps them for --benchmark-json."""

    def add(**figures):
        benchmark.extra_info.update(figures)
        print("\n" + ", ".join(f"{name} {value:.3g}" for name, value in figures.items()))

    return add

"""A GARNet step on the paper's networks with 64 pairs, against the authors' arrangement."""

from contextlib import nullcontext
from dataclasses import replace
from statistics import median

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from authors_step import AuthorsStep
from garbench.training.devices import arithmetic
from garbench.training.stepping import Stepper
from tasks import grey_task, method_on

FAST = {"reuse": True, "penalty_every": 4, "penalty_images": 16}  # as in the quick preset
STEPS = {"paper": {}, "fast": FAST}
ROUNDS = 5
on_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.mark.parametrize(
    ("kind", "precision", "capture"),
    [
        ("paper", "float32", False),
        ("fast", "float32", False),
        *(
            pytest.param(kind, precision, True, marks=on_gpu)
            for kind in STEPS
            for precision in ("float32", "tf32", "bf16")
        ),
    ],
)
def test_step(kind, precision, capture, device, benchmark, timed, report):
    task = grey_task(preset="paper", shape=(3, 32, 32), batch_size=64, ema=0.0, steps=10**6)
    task = replace(task, pool=torch.randint_like(task.pool, 256)).to(device)
    method, baseline = method_on(task, "garnet", "paper", **STEPS[kind]), AuthorsStep(task)
    step = Stepper(method, 0, precision, capture).step
    count = 4 if device.type == "cpu" else 100  # whole cycles of the lazy penalty

    def ours(step=step):
        with arithmetic(device, precision):
            for _ in range(count):
                method.before_step()
                step()
                method.updates += 1

    def theirs():
        # Random images saturate the loss, and subnormal gradients must not slow the baseline alone.
        with arithmetic(device, precision) if device.type == "cpu" else nullcontext():
            for _ in range(count):
                baseline()

    with FlopCounterMode(display=False) as counter:
        ours(method.step)
    ours(), theirs()  # warm up

    # Alternately, so that whatever else the machine does slows both alike.
    their_times, our_times = [], []
    benchmark.pedantic(
        lambda: our_times.append(timed(ours)),
        setup=lambda: their_times.append(timed(theirs)),
        rounds=ROUNDS,
    )
    matrix = torch.randn(2048, 2048, device=device)
    rate = 2 * 2048**3 / min(timed(lambda: matrix @ matrix) for _ in range(10))
    flops = counter.get_total_flops() / count
    report(
        speedup=median(t / o for t, o in zip(their_times, our_times, strict=True)),
        baseline_ms=1000 * median(their_times) / count,
        garbench_ms=1000 * median(our_times) / count,
        floor_ms=1000 * flops / rate,
        step_gflop=flops / 1e9,
        matmul_gflops=rate / 1e9,
    )

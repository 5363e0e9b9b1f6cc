"""Says so at once if a pretrained base will take hours on a CPU."""

import time

import torch

from garbench.core.errors import warn
from garbench.interfaces.base import Base
from garbench.planning.plan import Plan

LONG = 3600  # seconds
POOL = 8  # the base's samples, for each of a method's
PASSES = 16  # of the network in a step, for each list of the batch, as `rwr` takes them


@torch.no_grad()
def warn_if_slow(plan: Plan, base: Base, device: torch.device) -> None:
    if device.type != "cpu":
        return
    x, t = base.prompted(torch.zeros(2, base.code_size)), torch.full((2,), 0.5)
    for _ in range(2):  # the first pass picks kernels
        started = time.perf_counter()
        base.flow(x, t)
    each = (time.perf_counter() - started) / len(x)
    jobs = len(plan.named_methods) * len(plan.spec.seeds)
    trained = sum(getattr(m.plugin, "trains", True) for m in plan.named_methods)
    passes = (POOL + jobs) * plan.samples * base.sampling_steps
    passes += trained * len(plan.spec.seeds) * plan.steps * plan.batch_size * PASSES
    if passes * each > LONG:
        warn(
            f"Without a GPU this takes roughly {passes * each / 3600:,.0f} h, less what is done: "
            f"{plan.base_name} takes {each:.2g} s an image and step. To try it, add --preset "
            "smoke, or lower --steps, --samples and base.sampling_steps."
        )

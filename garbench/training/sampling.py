"""Draws a method's samples, the same ones for the same seed."""

import math

import torch
from torch import Tensor

from garbench.core.errors import warn
from garbench.core.images import room_for, to_uint8
from garbench.core.seeding import seed_everything
from garbench.interfaces.corpus import Part
from garbench.interfaces.method import Method
from garbench.interfaces.prompts import cycled
from garbench.interfaces.task import Task
from garbench.training.stepping import DivergedError

BATCH = 128


def batch_size(task: Task) -> int:
    return task.base.batch_size if task.base else BATCH


@torch.no_grad()
def draw(
    method: Method,
    n: int,
    condition: int | None,
    *purpose: object,
    codes: list[Tensor] | None = None,
    prompts: Tensor | None = None,
) -> Tensor:
    """n uint8 images on the CPU. A longer draw begins with the images of a shorter one.

    On a base, `codes` gets those of each batch. `prompts` are taken in turn, or the test's.
    """
    method.eval()
    task, shape = method.task, method.task.shape
    images, size = room_for(n, task.base.shape if task.base else shape), batch_size(task)
    low, high = math.inf, -math.inf
    if prompts is None and task.base and task.base.prompts:
        prompts = task.base.prompts.in_turn(Part.TEST, n)
    for start in range(0, n, size):
        seed_everything("sample", *purpose, condition, start)
        asked = None if prompts is None else cycled(prompts, start + size)[start:]
        batch = _sample(method, size, condition, asked)
        if batch.shape != (size, *shape):
            raise ValueError(f"sample({size}) gave {tuple(batch.shape)}, not {(size, *shape)}")
        if not batch.isfinite().all():
            raise DivergedError("its samples hold NaN or infinity")
        images[start : start + size] = to_uint8(task.pixels(batch[: n - start].float()))
        if codes is not None and task.base:
            codes.append(task.base.as_codes(batch[: n - start].float()).cpu())
        low, high = min(low, float(batch.min())), max(high, float(batch.max()))
    if meant := _other_range(method, low, high, batch.is_floating_point()):
        warn(
            f"The samples of {method.name} seem to be {meant}, but they are read as floats in "
            "[-1, 1]. If sample() returns another range, the row's numbers are wrong."
        )
    return images


def _sample(method: Method, n: int, condition: int | None, asked: Tensor | None) -> Tensor:
    if (base := method.task.base) is None or base.prompts is None or asked is None:
        return method.sample(n, condition)
    try:
        base.asked = asked
        batch = method.sample(n, condition)
    finally:
        base.asked = None
    if not base.prompts.read(base.as_codes(batch)).cpu().equal(asked):
        raise ValueError("its samples are not of the prompts that were asked for")
    return batch


def _other_range(method: Method, low: float, high: float, floats: bool) -> str | None:
    if not floats:
        return "integers, such as uint8"
    if method.updates < method.task.steps:  # an early generator may draw anything
        return None
    if method.task.base and method.task.base.pretrained:
        return None  # its codes are on a scale of its own
    if max(-low, high) > 3:
        return "on a much wider scale"
    return "in [0, 1]" if low >= 0 and method.task.pool.min() < 64 else None


def queries_per_sample(method: Method) -> float:
    """Summed over the conditions, since each gets samples of its own."""
    task = method.task
    prompts = task.base.prompts if task.base else None
    asked = prompts.in_turn(Part.TRAIN, batch_size(task)) if prompts else None  # it may yet train
    with task.queries.apart():
        for condition in range(len(task.groups)) if task.conditional else [None]:
            draw(method, batch_size(task), condition, "queries", prompts=asked)
        return task.queries.count / batch_size(task)

"""Draws a method's samples, the same ones for the same seed."""

import torch
from torch import Tensor

from garbench.images import to_uint8
from garbench.interfaces.method import Method
from garbench.seeding import seed_everything
from garbench.training.stepping import DivergedError

BATCH = 128


@torch.no_grad()
def draw(method: Method, n: int, condition: int | None, *purpose: object) -> Tensor:
    """n uint8 images on the CPU. A longer draw begins with the images of a shorter one."""
    method.eval()
    shape = method.task.shape
    images = torch.empty(n, *shape, dtype=torch.uint8)
    for start in range(0, n, BATCH):
        seed_everything("sample", *purpose, condition, start)
        batch = method.sample(BATCH, condition)
        if batch.shape != (BATCH, *shape):
            raise ValueError(f"sample({BATCH}) gave {tuple(batch.shape)}, not {(BATCH, *shape)}")
        if not batch.isfinite().all():
            raise DivergedError("its samples hold NaN or infinity")
        images[start : start + BATCH] = to_uint8(batch[: n - start])
    return images

"""Distances between images, for the flags.

They are taken in pixels, so that a flag and its threshold mean the same with every encoder.
"""

import hashlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
import torch.nn.functional as F
from torch import Tensor

from garbench import Evaluation

MOST = 2_000  # images of a set that the flags look at
SHORTLIST = 16
REMEMBERED = 8
T = TypeVar("T")
_memory: dict[object, Any] = {}


def of_real(compute: Callable[..., T], *images: Tensor) -> T:
    """What the flags find of real images is the same for every row, so the last few are kept."""
    key = (
        compute,
        *((x.shape, hashlib.sha256(x.contiguous().numpy().data).digest()) for x in images),
    )
    _memory[key] = found = _memory.pop(key) if key in _memory else compute(*images)
    if len(_memory) > REMEMBERED:
        del _memory[next(iter(_memory))]
    return cast("T", found)


def softened(images: Tensor) -> Tensor:
    """uint8 images as floats, blurred over 3×3 pixels so that a little noise changes little."""
    padded = F.pad(images.contiguous().float(), (1, 1, 1, 1), mode="replicate")
    # Five times as fast as `avg_pool2d`.
    rows = (padded[..., :-2, :] + padded[..., 1:-1, :]).add_(padded[..., 2:, :])
    return (rows[..., :-2] + rows[..., 1:-1]).add_(rows[..., 2:]).div_(9 * 255)


def spread_over(images: Tensor, most: int = MOST) -> Tensor:
    """At most that many, from all over the set, in case it is sorted."""
    return images[torch.randperm(len(images), generator=torch.Generator().manual_seed(0))[:most]]


def neighbours(evaluation: Evaluation) -> tuple[Tensor, Tensor]:
    """Some of the samples, and for each the indices of the nearest training images."""

    def search() -> tuple[Tensor, Tensor]:
        samples = spread_over(evaluation.enough.images)
        return samples, nearest(coarse(samples), of_real(coarse, evaluation.train.images))

    return evaluation.shared("nearest training images", search)


def coarse(images: Tensor) -> Tensor:
    """A row for each, at a coarseness that forgives a small shift."""
    return torch.cat([F.avg_pool2d(softened(batch), 2).flatten(1) for batch in images.split(256)])


def nearest(rows: Tensor, among: Tensor, count: int = SHORTLIST) -> Tensor:
    """The indices of each coarse image's nearest."""
    distances = (torch.cdist(batch, among) for batch in rows.split(256))
    return torch.cat([d.topk(min(count, len(among)), largest=False).indices for d in distances])


def aligned_distance(first: Tensor, second: Tensor, reach: int) -> Tensor:
    """Between softened images (…×C×H×W, broadcast), at the best shift of up to `reach` pixels."""
    # With the channels last, each row of a window is one run of memory.
    first, second = (each.movedim(-3, -1).contiguous() for each in (first, second))
    middle = first[..., reach:-reach, reach:-reach, :]
    height, width = middle.shape[-3:-1]
    distances = [
        (middle - second[..., y : y + height, x : x + width, :]).square_().sum((-3, -2, -1))
        for y in range(2 * reach + 1)
        for x in range(2 * reach + 1)
    ]
    return torch.stack(distances).amin(0).sqrt()

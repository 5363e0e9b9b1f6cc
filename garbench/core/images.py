"""Images in memory: uint8 when stored, floats in [-1, 1] for networks, always N×C×H×W."""

import io
import tempfile
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from garbench.core.layout import layout

SMALL = 64  # px, the largest side of the images that garbench's own generators draw


class Shape(NamedTuple):
    """The shape of one image."""

    channels: int
    height: int
    width: int


def to_float(images: Tensor) -> Tensor:
    """uint8 images as floats in [-1, 1], in the memory layout that suits their device."""
    copy = images.to(torch.float32, copy=True, memory_format=layout(images.device))
    return copy.div_(127.5).sub_(1)


def to_uint8(images: Tensor) -> Tensor:
    """Float images in [-1, 1] as uint8."""
    return images.float().add(1).mul_(127.5).round_().clamp_(0, 255).to(torch.uint8)


def reduced(images: Tensor) -> Tensor:
    """uint8 images with no side over `SMALL`, for what compares or shows many at once."""
    if (side := max(images.shape[2:])) <= SMALL:
        return images
    size = [max(1, each * SMALL // side) for each in images.shape[2:]]
    batches = (F.interpolate(batch.float(), size, mode="area") for batch in images.split(32))
    return torch.cat([batch.round().to(torch.uint8) for batch in batches])


def room_for(count: int, shape: Shape) -> Tensor:
    """For uint8 images. Large ones wait in a temporary file, and need not fit in memory."""
    if max(shape[1:]) <= SMALL:
        return torch.empty(count, *shape, dtype=torch.uint8)
    with tempfile.TemporaryFile() as file:
        return torch.from_numpy(np.memmap(file, np.uint8, "w+", shape=(count, *shape)))


def tiled(images: Tensor, columns: int, blank: int) -> Tensor:
    """Images side by side in rows, as one. The last row is filled up with the value `blank`."""
    filled = F.pad(images, (0, 0, 0, 0, 0, 0, 0, -len(images) % columns), value=blank)
    rows: Tensor = filled.unflatten(0, (-1, columns))
    return rows.permute(2, 0, 3, 1, 4).flatten(3).flatten(1, 2)


def to_picture(image: Tensor) -> Image.Image:
    """One uint8 image, C×H×W."""
    return Image.fromarray(image.permute(1, 2, 0).squeeze(2).contiguous().numpy())


def encoded(picture: Image.Image, kind: str = "PNG", **how: Any) -> bytes:
    picture.save(file := io.BytesIO(), kind, **how)
    return file.getvalue()


@torch.no_grad()
def map_batches(
    function: Callable[..., Tensor],
    images: Tensor,
    device: torch.device,
    prompts: Sequence[object] | None = None,
) -> Tensor:
    """Apply a network to many uint8 images and any prompts, a batch at a time, onto the CPU."""
    size = 128 if max(images.shape[2:]) <= SMALL else 16

    def batch(start: int) -> Tensor:
        more = [prompts[: len(images)][start : start + size]] if prompts else []
        return function(to_float(images[start : start + size].to(device)), *more)

    first = batch(0)
    # Filled in place: gathering and concatenating would double the peak memory.
    outputs = torch.empty(len(images), *first.shape[1:], dtype=first.dtype)
    outputs[:size] = first
    for start in range(size, len(images), size):
        outputs[start : start + size] = batch(start)
    return outputs

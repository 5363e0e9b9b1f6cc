"""Images in memory: uint8 when stored, floats in [-1, 1] for networks, always N×C×H×W."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor


class Shape(NamedTuple):
    """The shape of one image."""

    channels: int
    height: int
    width: int


def to_float(images: Tensor) -> Tensor:
    """uint8 images as floats in [-1, 1], in the memory layout that convolutions are fastest on."""
    return images.to(torch.float32, memory_format=torch.channels_last).div_(127.5).sub_(1)


def to_uint8(images: Tensor) -> Tensor:
    """Float images in [-1, 1] as uint8."""
    return images.float().add(1).mul_(127.5).round_().clamp_(0, 255).to(torch.uint8)


@torch.no_grad()
def map_batches(
    function: Callable[[Tensor], Tensor], images: Tensor, device: torch.device, size: int = 128
) -> Tensor:
    """Apply a network to many uint8 images, a batch at a time, and gather on the CPU."""
    first = function(to_float(images[:size].to(device)))
    # Filled in place: gathering and concatenating would double the peak memory.
    outputs = torch.empty(len(images), *first.shape[1:], dtype=first.dtype)
    outputs[:size] = first
    for start in range(size, len(images), size):
        outputs[start : start + size] = function(to_float(images[start : start + size].to(device)))
    return outputs

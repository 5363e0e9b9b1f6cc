"""How images and convolutions' weights lie in memory. This is decided here alone."""

from typing import TypeVar, cast

import torch
from torch import Tensor, nn

V = TypeVar("V", bound=Tensor | nn.Module)
M = TypeVar("M", bound=nn.Module)
# Channels-last is the fastest for convolutions. But on Apple's GPUs, in torch 2.11 to 2.13, it
# gives batch norm and pooling wrong gradients (pytorch 175189 and 175190).
CHANNELS_FIRST = {"mps"}


def layout(device: torch.device) -> torch.memory_format:
    return torch.contiguous_format if device.type in CHANNELS_FIRST else torch.channels_last


def laid_out(value: V) -> V:
    """Images, or a network, in the memory layout that is fastest and right on their device."""
    if isinstance(value, Tensor):
        return cast(V, value.contiguous(memory_format=layout(value.device)))
    device = next(value.parameters()).device
    return cast(V, value.to(memory_format=layout(device)))


def moved(network: M, device: torch.device) -> M:
    """It keeps the layout that its author chose, unless the device cannot be trusted with that."""
    if device.type in CHANNELS_FIRST:
        for weights in network.parameters():
            weights.data = weights.data.clone(memory_format=torch.contiguous_format)
    return network.to(device)

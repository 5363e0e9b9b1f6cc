"""Runs a large network in bounded memory."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint


class _Kept:
    """A tensor that waits for a backward pass."""

    total = 0  # bytes

    def __init__(self, tensor: Tensor) -> None:
        self.tensor, self.size = tensor.detach(), 0 if tensor.is_leaf else tensor.nbytes
        type(self).total += self.size

    def __del__(self) -> None:
        type(self).total -= self.size


def in_slices(network: Callable[..., Tensor], *inputs: Tensor, most: int, room: float) -> Tensor:
    """So many rows at a time. Once `room` bytes wait for gradients, a slice is computed twice."""

    def computed(*rows: Tensor) -> Tensor:
        if _Kept.total >= room:
            return checkpoint(network, *rows, use_reentrant=False)
        with torch.autograd.graph.saved_tensors_hooks(_Kept, lambda kept: kept.tensor):
            return network(*rows)

    return torch.cat([*map(computed, *(each.split(most) for each in inputs))])

"""Counts the images that a method has the proxy score."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor


class OutOfQueriesError(Exception):
    """It ends a method's training where it stands."""


@dataclass
class Queries:
    """A hook on a job's own copies of the proxies. Each image counts once for each attribute."""

    count: int = 0
    allowed: float = math.inf
    with_gradients: bool = False

    def __call__(self, proxy: object, inputs: tuple[Tensor, ...]) -> None:
        self.spend(len(inputs[0]))
        self.with_gradients |= inputs[0].requires_grad and torch.is_grad_enabled()

    def spend(self, images: int) -> None:
        if self.count + images > self.allowed:
            raise OutOfQueriesError
        self.count += images

    @contextmanager
    def apart(self) -> Iterator[None]:
        """Counts from zero and without a limit, and then forgets it."""
        before = self.count, self.allowed
        self.count, self.allowed = 0, math.inf
        try:
            yield
        finally:
            self.count, self.allowed = before

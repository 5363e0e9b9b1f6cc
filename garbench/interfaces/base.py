"""The Base interface: the pretrained generator that methods start from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import ClassVar

import torch
from torch import Tensor, nn

from garbench.core.images import Shape
from garbench.interfaces.defaults import Defaults
from garbench.interfaces.options import Options
from garbench.interfaces.plugin import Plugin, Preset

SPREAD = 4  # codes within so many standard deviations fill the range of an image


class Base(Plugin, nn.Module, ABC):
    """A frozen autoencoder, and a flow model of its codes.

    The constructor builds the architecture, or raises `InputError` for a shape that it cannot
    handle. garbench seeds it, calls `fit` once for each dataset, and stores the `state_dict`.
    """

    resumable: ClassVar[bool] = False
    """Whether an interrupted `fit` may go on from a checkpoint. A subclass does not inherit this.

    `fit` then runs again, and `track` skips the steps that are done. So its loops must not nest,
    and may change only parameters, buffers, optimisers kept as attributes, and torch's randomness.
    """
    code_size: int
    """A code is so many numbers, each of about zero mean and unit variance."""
    flow: nn.Module
    """`flow(x, t)` is the velocity ε − code at x = (1 − t)·code + t·ε, for N codes and N times."""
    sampling_steps: int
    """Euler steps from noise to a code."""

    def __init__(self, options: Options, shape: Shape) -> None:
        nn.Module.__init__(self)
        self.options = options
        self.shape = shape

    @classmethod
    def defaults(cls, preset: Preset) -> Defaults:
        """The backbone, budget and options that suit its codes. They overrule the dataset's."""
        return Defaults()

    def fetch(self) -> None:
        """Get what `fit` will need, such as pretrained weights, or raise `InputError`."""

    @abstractmethod
    def fit(self, images: Tensor, track: Callable[[range, str], Iterable[int]]) -> None:
        """Learn from the uint8 training images. Wrap a loop's range in `track` to show progress."""

    @abstractmethod
    def encode(self, images: Tensor) -> Tensor:
        """N×code_size, from images in [-1, 1]."""

    @abstractmethod
    def decode(self, codes: Tensor) -> Tensor:
        """Images in about [-1, 1]. Gradients must reach the codes."""

    def generate(
        self, noise: Tensor, flow: Callable[[Tensor, Tensor], Tensor] | None = None
    ) -> Tensor:
        """The codes that this flow, or its own, carries the noise to."""
        x, steps = noise, self.sampling_steps
        for remaining in range(steps, 0, -1):
            x = x - (flow or self.flow)(x, torch.full_like(x[:, 0], remaining / steps)) / steps
        return x

    @staticmethod
    def as_images(codes: Tensor) -> Tensor:
        """Codes as methods see them: code_size×1×1 images in [-1, 1]."""
        return (codes / SPREAD).clamp(-1, 1)[:, :, None, None]

    @staticmethod
    def as_codes(images: Tensor) -> Tensor:
        return SPREAD * images.flatten(1)

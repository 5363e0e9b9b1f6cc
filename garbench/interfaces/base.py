"""The Base interface: the pretrained generator that methods start from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from garbench.core.errors import InputError
from garbench.core.images import Shape, to_uint8
from garbench.interfaces.defaults import Defaults
from garbench.interfaces.options import Options
from garbench.interfaces.plugin import Plugin, Preset
from garbench.interfaces.prompts import GROUP, Prompts, cycled

SPREAD = 4  # codes within so many standard deviations fill the range of an image


class Base(Plugin, nn.Module, ABC):
    """A frozen autoencoder, and a flow model of its codes.

    The constructor builds the architecture, or raises `InputError` for a shape that it cannot
    handle. garbench seeds it, calls `fit` once for each dataset, and stores the `state_dict`. One
    that is pretrained gives its `native_shape`, loads its weights as it is built, and has no `fit`.
    """

    resumable: ClassVar[bool] = False
    """Whether an interrupted `fit` may go on from a checkpoint. A subclass does not inherit this.

    `fit` then runs again, and `track` skips the steps that are done. So its loops must not nest,
    and may change only parameters, buffers, optimisers kept as attributes, and torch's randomness.
    """
    code_size: int
    """A code is so many numbers, each of about zero mean and unit variance."""
    flow: nn.Module
    """`flow(x, t)` is the velocity ε − code at x = (1 − t)·code + t·ε, for N codes and N times.

    Methods tune the parameters of a deep copy of it.
    """
    sampling_steps: int
    """Euler steps from noise to a code."""
    start_scale: float = 1
    """The sampler starts from so much noise."""
    quiet_below: float = 0
    """The SDE adds no noise on a step that ends below this time."""
    batch_size: int = 128
    """Samples that are drawn at once."""
    prompts: Prompts | None = None
    """If it takes any. The last number of each code then holds its prompt."""
    asked: Tensor | None = None
    """While garbench draws samples, the prompt of each."""

    def __init__(self, options: Options, shape: Shape) -> None:
        nn.Module.__init__(self)
        self.options = options
        self.shape = shape

    @classmethod
    def defaults(cls, preset: Preset) -> Defaults:
        """The backbone, budget and options that suit its codes. They overrule the dataset's."""
        return Defaults()

    @classmethod
    def native_shape(cls, options: Any) -> Shape | None:
        """That of its images, if it is pretrained."""
        return None

    @classmethod
    def is_public(cls, options: Any) -> bool:
        """Whether anyone can download it. If so, its samples may be shared unchecked."""
        return False

    @classmethod
    def known_prompts(cls, options: Any) -> tuple[Sequence[str], int] | None:
        """If it takes prompts: all that it knows, or none for any text; and the most to give it."""
        return None

    @classmethod
    def built(cls, options: Any, shape: Shape, prompts: Prompts | None) -> "Base":
        """One that takes prompts overrides this, and keeps them in its `state_dict`."""
        return cls(options, shape)

    @classmethod
    def restored(cls, options: Any, shape: Shape, weights: dict[str, Tensor]) -> "Base":
        """From a stored `state_dict`. A pretrained one overrides this, to need no other file."""
        base = cls(options, shape)
        base.load_state_dict(weights)
        return base

    @property
    def pretrained(self) -> bool:
        return type(self).fit is Base.fit

    def fetch(self) -> None:
        """Get what `fit` will need, such as pretrained weights, or raise `InputError`."""

    def fit(self, images: Tensor, track: Callable[[range, str], Iterable[int]]) -> None:
        """Learn from the uint8 training images. Wrap a loop's range in `track` to show progress."""
        raise NotImplementedError("a base needs `fit`, unless it gives its `native_shape`")

    @abstractmethod
    def encode(self, images: Tensor) -> Tensor:
        """N×code_size, from images in [-1, 1]."""

    @abstractmethod
    def decode(self, codes: Tensor) -> Tensor:
        """Images in about [-1, 1]. Gradients must reach the codes."""

    @property
    def times(self) -> Sequence[float]:
        """Where each of the sampler's steps begins, and last 0."""
        return [left / self.sampling_steps for left in range(self.sampling_steps, -1, -1)]

    def prompts_of(self, codes: Tensor) -> Tensor | None:
        return self.prompts.read(codes) if self.prompts else None

    def prompted(self, noise: Tensor, group: int = GROUP) -> Tensor:
        """With a training prompt for each `group` of rows, or else the prompts that are `asked`."""
        if self.prompts is None:
            return noise
        if self.asked is None:
            drawn = torch.randint(len(self.prompts.train), (len(noise),), device=noise.device)
        else:  # a sample's candidates are neighbours
            drawn, group = self.asked, max(1, len(noise) // len(self.asked))
        return self.prompts.write(noise, cycled(drawn.repeat_interleave(group), len(noise)))

    def matched(self, rows: Tensor, codes: Tensor) -> Tensor:
        """Those rows, with the prompts of these codes."""
        return self.prompts.write(rows, self.prompts.read(codes)) if self.prompts else rows

    def described(self, codes: Tensor) -> Tensor:
        """For a network of a method's own: each code, with a summary of any prompt."""
        return codes

    def save(self, flow: Any, folder: Path) -> str:
        """Write a tuned copy of its flow for other programs, and say in Markdown how to load it."""
        raise InputError(f"{self.name} has no form that other programs read. Use garbench.load.")

    def generate(
        self, noise: Tensor, flow: Callable[[Tensor, Tensor], Tensor] | None = None
    ) -> Tensor:
        """The codes that this flow, or its own, carries the noise to."""
        x = self.matched(noise * self.start_scale, noise)
        for now, then in pairwise(self.times):
            x = x - (flow or self.flow)(x, torch.full_like(x[:, 0], now)) * (now - then)
        return x

    def transition(
        self, velocity: Tensor, x: Tensor, t: Tensor, level: float
    ) -> tuple[Tensor, Tensor]:
        """The mean and the deviation of one step of an SDE that has the ODE's marginals.

        σ² = level²·t/(1 − t). A base whose `times` are uneven overrides this.
        """
        h, t = 1 / self.sampling_steps, t[:, None]
        variance = level**2 * t / (1 - t).clamp(min=h)
        drift = velocity + variance / (2 * t) * (x + (1 - t) * velocity)
        return x - h * drift, (variance * h).sqrt()

    def as_images(self, codes: Tensor) -> Tensor:
        """Codes as methods see them: by default, code_size×1×1 images in [-1, 1]."""
        return (codes / SPREAD).clamp(-1, 1)[:, :, None, None]

    def as_codes(self, images: Tensor) -> Tensor:
        return SPREAD * images.flatten(1)

    def stored(self, images: Tensor) -> Tensor:
        """Those images as a task holds them, for `to_float` to read."""
        return to_uint8(images)

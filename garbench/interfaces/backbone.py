"""The Backbone interface: the networks that GAN methods share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from garbench.core.images import Shape
from garbench.interfaces.base import Base
from garbench.interfaces.options import Options
from garbench.interfaces.plugin import Plugin


class Generator(nn.Module, ABC):
    """Maps noise, with any code appended to it, to images in about [-1, 1]."""

    noise_size: int

    @abstractmethod
    def forward(self, inputs: Tensor) -> Tensor: ...

    def scale_change(self, scale: float) -> None:
        """On a base, as `Method.scale_change`. Every GAN on this backbone is then scaled by it."""
        raise NotImplementedError


class Critic(nn.Module, ABC):
    """A discriminator or ranker: features, then a linear head with one score per output."""

    feature_size: int
    head: nn.Module

    @abstractmethod
    def features(self, images: Tensor) -> Tensor: ...

    def forward(self, images: Tensor) -> Tensor:
        scores: Tensor = self.head(self.features(images))
        return scores

    def contrast(self, reals: Tensor, fakes: Tensor) -> tuple[Tensor, Tensor]:
        """Score both, once per critic update. Override it if a batch's images affect each other."""
        scores = self(torch.cat([reals, fakes]))
        return scores[: len(reals)], scores[len(reals) :]

    def input_gradient(self, images: Tensor, output: Tensor) -> Tensor:
        """The gradient of each image's chosen output, differentiable in the weights."""
        images = images.detach().requires_grad_()
        scores = self(images).gather(1, output[:, None])
        return torch.autograd.grad(scores.sum(), images, create_graph=True)[0]

    def observe(self, real_scores: Tensor, fake_scores: Tensor) -> None:
        """Told, at each critic update, the scores of each list's best real and of its fake."""


class Backbone(Plugin, ABC):
    """Builds networks. Raise `InputError` for a shape that they cannot handle."""

    for_codes: ClassVar[bool] = False
    """Whether it serves a base's codes, in place of images."""
    base: Base | None = None
    """That base, frozen and on the training device. garbench sets it before it builds a network."""

    def __init__(self, options: Options, shape: Shape) -> None:
        self.options = options
        self.shape = shape

    @abstractmethod
    def generator(self, code_size: int = 0) -> Generator:
        """A new generator, whose input is its noise followed by `code_size` further numbers."""

    @abstractmethod
    def critic(self, outputs: int = 1) -> Critic:
        """A new critic."""

    def method_defaults(self) -> Mapping[str, Any]:
        """Options that these networks need of the methods that have them, such as a rate."""
        return {}

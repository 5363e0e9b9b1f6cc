"""Networks for a base's codes."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

import garbench
from garbench import Backbone, Base, Critic, Generator


class Steering(Backbone):
    """A generator that steers the noise of the base's frozen flow, and a small critic of codes.

    So a GAN starts as the base, as every other method does.
    """

    name = "steering"
    version = 1
    for_codes = True

    class Options(garbench.Options):
        width: int = Field(256, ge=1, le=8192)
        """The hidden features of the generator and the critic."""

    options: Options
    presets = {"smoke": {"width": 16}}

    def generator(self, code_size: int = 0) -> Generator:
        assert self.base is not None
        return SteeringGenerator(self.base, self.options.width, code_size)

    def critic(self, outputs: int = 1) -> Critic:
        assert self.base is not None
        return CodeCritic(self.base, self.options.width, outputs)

    def method_defaults(self) -> Mapping[str, Any]:
        return {"rate": 2e-3}


class SteeringGenerator(Generator):
    def __init__(self, base: Base, width: int, code_size: int) -> None:
        super().__init__()
        self.noise_size = base.code_size
        last = nn.Linear(width, base.code_size)
        self.shift = nn.Sequential(*_hidden(_described_size(base) + code_size, width), last)
        for weights in last.parameters():
            nn.init.zeros_(weights)
        # A function is neither trained nor stored, and copies of this network share it.
        self.base: Callable[[], Base] = lambda: base

    def forward(self, inputs: Tensor) -> Tensor:
        base, noise = self.base(), inputs[:, : self.noise_size]
        shift = self.shift(torch.cat([base.described(noise), inputs[:, self.noise_size :]], 1))
        return base.as_images(base.generate(base.matched(noise + shift, noise)))

    def scale_change(self, scale: float) -> None:
        for weights in self.shift[-1].parameters():
            weights.mul_(scale)


class CodeCritic(Critic):
    def __init__(self, base: Base, width: int, outputs: int) -> None:
        super().__init__()
        self.feature_size, self.head = width, nn.Linear(width, outputs)
        self.layers = nn.Sequential(*_hidden(_described_size(base), width))
        self.described: Callable[[Tensor], Tensor] = lambda x: base.described(base.as_codes(x))

    def features(self, images: Tensor) -> Tensor:
        features: Tensor = self.layers(self.described(images))
        return features


def _described_size(base: Base) -> int:
    return base.described(base.prompted(torch.zeros(1, base.code_size))).shape[1]


def _hidden(inputs: int, width: int) -> list[nn.Module]:
    return [nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU()]

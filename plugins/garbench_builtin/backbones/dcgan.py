"""DCGAN networks. In the `paper` preset, at 32 px, they are the GARNet authors'."""

import math
from itertools import pairwise
from typing import Literal, cast

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

import garbench
from garbench import Backbone, Critic, Generator, InputError, Shape, laid_out

BASE = 4  # the side of the coarsest feature map


class Dcgan(Backbone):
    """Strided convolutions, for grey or colour images of 16 to 64 px."""

    name = "dcgan"
    version = 1

    class Options(garbench.Options):
        width: int = Field(24, ge=1, le=4096)
        """The generator's channels at the finest resolution. They double at each coarser one."""
        critic_width: int = Field(40, ge=1, le=4096)
        """The critic's. On a small budget they improve samples more than the generator's do."""
        noise_size: int = Field(64, ge=1, le=65_536)
        """The random numbers that a sample is made from."""
        kernel: int = Field(4, ge=2, le=4, multiple_of=2)
        """Of the generator's transposed convolutions: 2 or 4."""
        slope: float = Field(0.2, gt=0, lt=1)
        """Of the critic's leaky ReLU."""
        critic_init: Literal["he", "torch"] = "he"
        """How the critic's convolutions start: by He's rule, or as torch leaves them."""
        first_norm: Literal["channels", "features"] = "channels"
        """What the generator's first batch norm takes its statistics for."""

    options: Options
    presets = {
        "smoke": {"width": 8, "critic_width": 8},
        "paper": {
            "width": 128,
            "critic_width": 128,
            "noise_size": 128,
            "kernel": 2,
            "slope": 0.01,
            "critic_init": "torch",
            "first_norm": "features",
        },
    }

    def __init__(self, options: Options, shape: Shape) -> None:
        super().__init__(options, shape)
        if not all(16 <= side <= 64 for side in shape[1:]):
            raise InputError(f"dcgan draws 16 to 64 px, not {shape.height}×{shape.width}.")
        self.levels = math.ceil(math.log2(max(shape[1:]) / BASE))

    def generator(self, code_size: int = 0) -> Generator:
        widths = [self.options.width * 2**level for level in range(self.levels)]
        return laid_out(DcganGenerator(self.options, self.shape, widths, code_size))

    def critic(self, outputs: int = 1) -> Critic:
        widths = [self.options.critic_width * 2**level for level in range(self.levels)]
        return laid_out(DcganCritic(self.options, self.shape, widths, outputs))


class DcganGenerator(Generator):
    def __init__(self, options: Dcgan.Options, shape: Shape, widths: list[int], code: int) -> None:
        super().__init__()
        self.noise_size, self.shape = options.noise_size, shape
        self.project = nn.Linear(options.noise_size + code, BASE * BASE * widths[-1], bias=False)
        layers: list[nn.Module] = []
        for before, after in pairwise([*reversed(widths), shape.channels]):
            last = len(layers) == 3 * (len(widths) - 1)  # elsewhere batch norm cancels a bias
            double = nn.ConvTranspose2d(
                before, after, options.kernel, 2, options.kernel // 2 - 1, bias=last
            )
            layers += [nn.BatchNorm2d(before), nn.ReLU(inplace=True), double]
        self.norm: nn.Module = nn.Identity()
        if options.first_norm == "features":
            self.norm, layers[0] = nn.BatchNorm1d(self.project.out_features), nn.Identity()
            layers[1] = nn.ReLU()  # in place, on a view, it would cost a copy
        self.layers = nn.Sequential(*layers)

    def forward(self, inputs: Tensor) -> Tensor:
        images = self.layers(_as_maps(self.norm(self.project(inputs)), BASE, BASE))
        # A size such as 28 is cut from the middle of the next power of two.
        _, height, width = self.shape
        top, left = (images.shape[2] - height) // 2, (images.shape[3] - width) // 2
        return torch.tanh(images[:, :, top : top + height, left : left + width])


class DcganCritic(Critic):
    head: nn.Linear

    def __init__(self, options: Dcgan.Options, shape: Shape, widths: list[int], outputs: int):
        super().__init__()
        self.slope = options.slope
        self.layers = nn.ModuleList(
            nn.Conv2d(before, after, 3, 2, 1)
            for before, after in pairwise([shape.channels, *widths])
        )
        cells = math.prod(math.ceil(side / 2 ** len(widths)) for side in shape[1:])
        self.feature_size = widths[-1] * cells
        self.head = nn.Linear(self.feature_size, outputs)
        if options.critic_init == "he":
            for layer in self._convolutions:
                nn.init.kaiming_normal_(layer.weight, options.slope)

    def features(self, images: Tensor) -> Tensor:
        return self._activations(images)[-1].permute(0, 2, 3, 1).flatten(1)

    def input_gradient(self, images: Tensor, output: Tensor) -> Tensor:
        """The backward pass, written as a forward pass of transposed convolutions.

        The critic is piecewise linear, so this gradient depends on the images only through which
        units are active. Autograd does not know that, and would push zeros back through the whole
        forward graph: six passes' work for a penalty where this does four.
        """
        with torch.no_grad():
            maps = self._activations(images)
        gradient = _as_maps(self.head.weight[output], *maps[-1].shape[2:]).to(maps[-1].dtype)
        for layer, (before, after) in reversed(
            list(zip(self._convolutions, pairwise(maps), strict=True))
        ):
            gradient = torch.ops.aten.leaky_relu_backward(gradient, after, self.slope, True)
            spare = [1 - side % 2 for side in before.shape[2:]]
            gradient = F.conv_transpose2d(gradient, layer.weight, None, 2, 1, spare)
        return gradient

    @property
    def _convolutions(self) -> list[nn.Conv2d]:
        return cast("list[nn.Conv2d]", list(self.layers))

    def _activations(self, images: Tensor) -> list[Tensor]:
        maps = [laid_out(images)]
        for layer in self.layers:
            maps.append(F.leaky_relu_(layer(maps[-1]), self.slope))
        return maps


def _as_maps(rows: Tensor, height: int, width: int) -> Tensor:
    """Rows as feature maps. Where those are channels-last, it copies nothing."""
    return laid_out(rows.view(len(rows), height, width, -1).permute(0, 3, 1, 2))

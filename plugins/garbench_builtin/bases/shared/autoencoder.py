"""A convolutional autoencoder with a flat code."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from garbench import Shape
from garbench_builtin.stripes import colours_of, drawn

COARSEST = 4  # the side of the smallest feature map


class Residual(nn.Sequential):
    def forward(self, inputs: Tensor) -> Tensor:
        outputs = inputs
        for layer in self:
            outputs = layer(outputs)
        return inputs + outputs


def levels(shape: Shape) -> int:
    return math.ceil(math.log2(max(shape[1:]) / COARSEST))


def encoder(shape: Shape, width: int, code_size: int) -> nn.Sequential:
    widths = [shape.channels, *_widths(shape, width)]
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += [nn.Conv2d(before, after, 3, 2, 1), nn.SiLU()]
    cells = math.prod(math.ceil(side / 2 ** levels(shape)) for side in shape[1:])
    code = nn.Linear(widths[-1] * cells, code_size), nn.BatchNorm1d(code_size, affine=False)
    return nn.Sequential(*layers, nn.Flatten(), *code)


class Decoder(nn.Module):
    """The last doubling is a pixel shuffle, since convolutions at full size cost the most."""

    def __init__(self, shape: Shape, width: int, code_size: int) -> None:
        super().__init__()
        self.shape, widths = shape, _widths(shape, width)[::-1]
        self.project = nn.Sequential(
            nn.Linear(code_size, 8 * width),
            nn.SiLU(),
            nn.Linear(8 * width, COARSEST**2 * widths[0]),
        )
        layers: list[nn.Module] = []
        for before, after in pairwise(widths):
            refine = Residual(nn.SiLU(), nn.Conv2d(after, after, 3, 1, 1))
            layers += [nn.SiLU(), nn.ConvTranspose2d(before, after, 4, 2, 1), refine]
        pixels = nn.Conv2d(widths[-1], 4 * shape.channels, 3, 1, 1), nn.PixelShuffle(2)
        self.layers = nn.Sequential(*layers, nn.SiLU(), *pixels)

    def forward(self, codes: Tensor) -> Tensor:
        maps = self.project(codes).view(len(codes), COARSEST, COARSEST, -1).permute(0, 3, 1, 2)
        images: Tensor = self.layers(maps)
        # A size such as 28 is cut from the middle of the next power of two.
        _, height, width = self.shape
        top, left = (images.shape[2] - height) // 2, (images.shape[3] - width) // 2
        return images[:, :, top : top + height, left : left + width]


def _widths(shape: Shape, finest: int) -> list[int]:
    return [finest * 2 ** min(level, 2) for level in range(levels(shape))]


class FlatStripes(nn.Module):
    """In place of an autoencoder: the colours of upright stripes, standardised, are the code."""

    mean: Tensor
    std: Tensor

    def __init__(self, shape: Shape, stripes: int) -> None:
        super().__init__()
        self.size = shape[1:]
        self.register_buffer("mean", torch.zeros(shape.channels, stripes))
        self.register_buffer("std", torch.ones(shape.channels, stripes))

    def fit(self, images: Tensor) -> None:
        colours = colours_of(images, self.mean.shape[1])
        self.mean, self.std = colours.mean(0), colours.std(0).clamp(min=0.01)

    def forward(self, images: Tensor) -> Tensor:
        return ((colours_of(images, self.mean.shape[1]) - self.mean) / self.std).flatten(1)

    def decode(self, codes: Tensor) -> Tensor:
        return drawn(self.mean + self.std * codes.unflatten(1, self.mean.shape), self.size)

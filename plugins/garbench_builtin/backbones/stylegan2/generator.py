"""StyleGAN2's generator, with skip outputs."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from garbench import Generator, Shape, laid_out
from garbench_builtin.backbones.stylegan2.layers import Dense, StyledConv, ToImage, upsample

MAPPING_PACE = 0.01


class Mapping(nn.Module):
    """From noise, and any code after it, to a style."""

    def __init__(self, size: int, code_size: int) -> None:
        super().__init__()
        self.size = size
        # Embedded, a code of a few numbers weighs as much as all the noise.
        self.embed = Dense(code_size, size, activate=False) if code_size else None
        self.layers = nn.Sequential(
            Dense(2 * size if code_size else size, size, activate=True, pace=MAPPING_PACE),
            Dense(size, size, activate=True, pace=MAPPING_PACE),
        )

    def forward(self, inputs: Tensor) -> Tensor:
        parts = [inputs[:, : self.size]]
        if self.embed is not None:
            parts.append(self.embed(inputs[:, self.size :]))
        style: Tensor = self.layers(torch.cat([F.rms_norm(p, [self.size]) for p in parts], 1))
        return style


class Block(nn.Module):
    """Doubles the resolution, and adds its detail to the image so far."""

    def __init__(self, inputs: int, outputs: int, channels: int, style_size: int) -> None:
        super().__init__()
        self.first = StyledConv(inputs, outputs, style_size, up=True)
        self.second = StyledConv(outputs, outputs, style_size)
        self.to_image = ToImage(outputs, channels, style_size)

    def forward(self, x: Tensor, image: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        x = self.second(self.first(x, style), style)
        return x, upsample(image) + self.to_image(x, style)


class StyleGenerator(Generator):
    """`widths` are the channels at each resolution, from the coarsest to the image's."""

    def __init__(
        self, shape: Shape, widths: Sequence[int], style_size: int, code_size: int
    ) -> None:
        super().__init__()
        self.noise_size = style_size
        side = shape.height >> (len(widths) - 1)
        self.mapping = Mapping(style_size, code_size)
        self.constant = nn.Parameter(torch.randn(1, widths[0], side, side))
        self.first = StyledConv(widths[0], widths[0], style_size)
        self.to_image = ToImage(widths[0], shape.channels, style_size)
        self.blocks = nn.ModuleList(
            Block(inputs, outputs, shape.channels, style_size)
            for inputs, outputs in pairwise(widths)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        style = self.mapping(inputs)
        x = self.first(laid_out(self.constant), style)
        image: Tensor = self.to_image(x, style)
        for block in self.blocks:
            x, image = block(x, image, style)
        return image

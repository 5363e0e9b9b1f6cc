"""StyleGAN2's discriminator, behind its augmentation."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from garbench import Critic, Shape
from garbench_builtin.backbones.stylegan2.augmentation import AdaptiveAugmentation
from garbench_builtin.backbones.stylegan2.layers import Conv, Dense, downsample

GROUP = 4


class StyleCritic(Critic):
    """`widths` are the channels at each resolution, from the coarsest to the image's."""

    def __init__(
        self, shape: Shape, widths: Sequence[int], outputs: int, augment: AdaptiveAugmentation
    ) -> None:
        super().__init__()
        side = shape.height >> (len(widths) - 1)
        self.feature_size = width = widths[0]
        self.augment = augment
        self.blocks = nn.Sequential(
            Conv(shape.channels, widths[-1], 1),
            *(Block(inputs, outputs) for inputs, outputs in pairwise(reversed(widths))),
        )
        self.summary = nn.Sequential(
            Conv(width + 1, width, 3), nn.Flatten(), Dense(width * side**2, width, activate=True)
        )
        self.head = Dense(width, outputs, activate=False)

    def features(self, images: Tensor) -> Tensor:
        features: Tensor = self.summary(with_deviation(self.blocks(self.augment(images))))
        return features

    def contrast(self, reals: Tensor, fakes: Tensor) -> tuple[Tensor, Tensor]:
        # In one batch, the reals' variety would hide the fakes' lack of it.
        return self(reals), self(fakes)

    def observe(self, real_scores: Tensor, fake_scores: Tensor) -> None:
        self.augment.adapt(real_scores, fake_scores)


class Block(nn.Module):
    """Halves the resolution."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = Conv(inputs, inputs, 3)
        self.second = Conv(inputs, outputs, 3)

    def forward(self, x: Tensor) -> Tensor:
        smaller: Tensor = self.second(downsample(self.first(x)))
        return smaller


def with_deviation(x: Tensor) -> Tensor:
    """Add a channel: the standard deviation among each image and three others of its batch.

    Groups wrap around, so their size, which the critic could detect, is the same in any batch.
    Their members lie a quarter of the batch apart. When the number of lists is a multiple of four
    they thus share a rank, and fakes need not be as varied as winners and losers together.
    """
    stride = max(1, len(x) // GROUP)
    group = torch.stack([x.roll(member * stride, 0) for member in range(GROUP)]).float()
    variance = (group - group.mean(0)).square().mean(0)
    deviation = (variance + 1e-8).sqrt().mean((1, 2, 3), keepdim=True)
    return torch.cat([x, deviation.to(x.dtype).expand_as(x[:, :1])], 1)

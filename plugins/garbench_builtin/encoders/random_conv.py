"""An encoder that needs no download."""

from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from garbench import Encoder, Options

WIDTHS = (3, 32, 64, 32)


class RandomConv(Encoder):
    """Three fixed random convolutions. It sees strokes, colour and layout, but not meaning."""

    name = "random-conv"
    version = 1

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        rng = np.random.RandomState(0)  # NumPy promises never to change this stream
        self.filters = nn.ParameterList(
            torch.from_numpy(rng.randn(after, before, 3, 3) * (2 / (9 * before)) ** 0.5).float()
            for before, after in pairwise(WIDTHS)
        )

    def forward(self, images: Tensor) -> Tensor:
        maps = images.expand(-1, 3, -1, -1)
        for depth, filters in enumerate(self.filters):
            # Filters after a ReLU are centred, or they would mostly measure its positive mean.
            centred = filters - filters.mean((1, 2, 3), keepdim=True) if depth else filters
            maps = F.conv2d(maps, centred, stride=2 if depth else 1, padding=1).relu()
        # On the CPU, since MPS cannot pool an odd side, such as MNIST's 7, in two.
        return 10 * F.adaptive_avg_pool2d(maps.cpu(), 2).flatten(1)

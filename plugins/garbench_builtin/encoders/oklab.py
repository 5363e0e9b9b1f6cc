"""The encoder of palettes."""

import torch
from torch import Tensor

from garbench import Encoder
from garbench_builtin.stripes import perceived, unevenness


class Oklab(Encoder):
    """The colours of five upright stripes as people see them, and how uneven the stripes are."""

    name = "oklab"
    version = 1

    def forward(self, images: Tensor) -> Tensor:
        return torch.cat([perceived(images).flatten(1), 10 * unevenness(images)[:, None]], 1)

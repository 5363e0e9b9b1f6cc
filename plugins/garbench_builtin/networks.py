"""Small things that several plugins' networks need."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from garbench import laid_out

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
LEAST_BATCH = 16  # for which torch takes such a convolution to oneDNN on one thread too
MANY_ROWS = 256  # fewer do not repay its copy of the weights


def with_code(noise: Tensor, group: Tensor, groups: int) -> Tensor:
    """Noise, followed by a one-hot code of half its norm: a plain 1 would be lost beside it."""
    code = group[:, None] == torch.arange(groups, device=group.device)
    scale: float = noise.shape[1] ** 0.5 / 2
    return torch.cat([noise, code * scale], 1)


class Dense(nn.Linear):
    """On a CPU it takes many rows as a 1×1 convolution.

    torch gives those to oneDNN, which on AMD's processors is twice as fast as its matrix product.
    """

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.numel() // self.in_features
        if not inputs.is_cpu or rows % LEAST_BATCH or rows < MANY_ROWS:
            return super().forward(inputs)
        maps = inputs.reshape(LEAST_BATCH, 1, -1, self.in_features).permute(0, 3, 1, 2)
        outputs = F.conv2d(maps, self.weight[:, :, None, None], self.bias)
        return outputs.permute(0, 2, 3, 1).reshape(*inputs.shape[:-1], -1)


class ImagenetInput(nn.Module):
    """From grey or colour images in [-1, 1] to what an ImageNet-trained network expects."""

    mean: Tensor
    std: Tensor

    def __init__(self, size: int, mode: str = "bilinear") -> None:
        super().__init__()
        self.size, self.mode = size, mode
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(3, 1, 1) * 2 - 1, False)
        self.register_buffer("std", torch.tensor(IMAGENET_STD).view(3, 1, 1) * 2, False)

    def forward(self, images: Tensor) -> Tensor:
        shrinks = max(images.shape[2:]) > max(self.size, 64)  # by enough to alias
        resized = F.interpolate(
            (images - self.mean) / self.std, self.size, mode=self.mode, antialias=shrinks
        )
        return laid_out(resized)

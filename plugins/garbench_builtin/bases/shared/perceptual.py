"""The distance between images in the first two stages of ImageNet's ResNet-18."""

from pathlib import Path

import torch.nn.functional as F
from torch import Tensor, nn

from garbench_builtin.networks import ImagenetInput
from garbench_builtin.pretrained import load_into, read_weights, weights_file

MODEL, SIZE = "resnet18.a1_in1k", 64
_WAY_OUT = "Name a file with --set base.weights=FILE, or do without: --set base.perceptual=0."


def perceptual_weights(named: Path | None) -> Path:
    return weights_file(f"timm/{MODEL}", named, _WAY_OUT)


class Perceptual(nn.Module):
    def __init__(self, weights: Path | None) -> None:
        import timm

        super().__init__()
        self.prepare = ImagenetInput(SIZE)
        self.network = timm.create_model(MODEL, features_only=True, out_indices=(1, 2))
        load_into(self.network, read_weights(perceptual_weights(weights)))
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor, targets: Tensor) -> Tensor:
        found, wanted = (self.network(self.prepare(each)) for each in (images, targets))
        gaps = (F.l1_loss(a, b) / b.abs().mean() for a, b in zip(found, wanted, strict=True))
        return sum(gaps, images.new_zeros(())) / len(found)

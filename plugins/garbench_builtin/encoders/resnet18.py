"""ImageNet features from a small network."""

from pathlib import Path

from pydantic import Field
from torch import Tensor

import garbench
from garbench import Encoder, laid_out
from garbench_builtin.networks import ImagenetInput
from garbench_builtin.pretrained import ENCODER_WAY_OUT, load_into, read_weights, weights_file

MODEL = "resnet18.a1_in1k"


class Resnet18Features(Encoder):
    """The 512 pooled features of ImageNet's ResNet-18."""

    name = "resnet18"
    version = 1

    class Options(garbench.Options):
        size: int = Field(64, ge=32, le=1036)
        """The side that images are enlarged to."""
        weights: Path | None = None
        """A file of weights in timm's layout, in place of the download."""

    presets = {"paper": {"size": 224}}

    def __init__(self, options: Options) -> None:
        import timm

        super().__init__(options)
        weights = read_weights(weights_file(f"timm/{MODEL}", options.weights, ENCODER_WAY_OUT))
        self.prepare = ImagenetInput(options.size)
        self.network = laid_out(timm.create_model(MODEL, num_classes=0))
        load_into(self.network, weights)

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.network(self.prepare(images))
        return features

"""Self-supervised features (Oquab et al. 2023)."""

import re
from pathlib import Path

import torch
from pydantic import Field
from torch import Tensor

import garbench
from garbench import Encoder
from garbench_builtin.encoders.shared.vision_transformer import PATCH, VisionTransformer
from garbench_builtin.networks import ImagenetInput
from garbench_builtin.pretrained import ENCODER_WAY_OUT, load_into, read_weights, weights_file

TIMM_NAMES = {
    r"^embeddings\.position_embeddings": "pos_embed",
    r"^embeddings\.patch_embeddings\.projection": "patch_embed.proj",
    r"^embeddings\.": "",
    r"^layernorm": "norm",
    r"^encoder\.layer": "blocks",
    r"attention\.output\.dense": "attn.proj",
    r"layer_scale(\d)\.lambda1": r"ls\1.gamma",
}


class Dinov2(Encoder):
    """The 384 class-token features of DINOv2-small."""

    name = "dinov2"
    version = 1

    class Options(garbench.Options):
        size: int = Field(56, ge=PATCH, le=1036, multiple_of=PATCH)
        """The side that images are enlarged to."""
        weights: Path | None = None
        """facebook/dinov2-small's model.safetensors, in place of the download."""

    presets = {"paper": {"size": 224}}

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        weights = read_weights(
            weights_file("facebook/dinov2-small", options.weights, ENCODER_WAY_OUT)
        )
        self.prepare = ImagenetInput(options.size, "bicubic")
        self.network = VisionTransformer()
        load_into(self.network, _for_timm(weights))

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.network(self.prepare(images))
        return features


def _for_timm(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """The publisher's file is laid out for transformers, which garbench does not need otherwise."""
    renamed = {}
    for key, tensor in weights.items():
        if ".attention.query." in key:
            tensor = torch.cat(
                [weights[key.replace("query", k)] for k in ("query", "key", "value")]
            )
            key = key.replace("attention.attention.query", "attn.qkv")
        for pattern, name in TIMM_NAMES.items():
            key = re.sub(pattern, name, key)
        renamed[key] = tensor
    return renamed

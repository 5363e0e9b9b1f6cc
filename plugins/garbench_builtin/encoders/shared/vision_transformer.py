"""DINOv2-small's network, with timm's names and arithmetic.

Importing timm takes as long as all else that a finished `run` does.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from garbench_builtin.networks import Dense

PATCH, WIDTH, HEADS, DEPTH = 14, 384, 6, 12
TRAINED_GRID = 37  # patches a side, at the 518 px of its training


class VisionTransformer(nn.Module):
    """Gives the class token's features of square images. Its weights must be loaded."""

    def __init__(self) -> None:
        super().__init__()
        self.cls_token = nn.Parameter(torch.empty(1, 1, WIDTH))
        self.pos_embed = nn.Parameter(torch.empty(1, 1 + TRAINED_GRID**2, WIDTH))
        self.patch_embed = nn.ModuleDict({"proj": nn.Conv2d(3, WIDTH, PATCH, PATCH)})
        self.blocks = nn.Sequential(*(_Block(last=n == DEPTH - 1) for n in range(DEPTH)))
        self.norm = nn.LayerNorm(WIDTH, 1e-6)

    def forward(self, images: Tensor) -> Tensor:
        patches = self.patch_embed["proj"](images)
        places = self.pos_embed[:, 1:].unflatten(1, (TRAINED_GRID, -1)).permute(0, 3, 1, 2)
        places = F.interpolate(places, patches.shape[2:], mode="bicubic", antialias=True)
        first = (self.cls_token + self.pos_embed[:, :1]).expand(len(images), -1, -1)
        tokens = torch.cat([first, (patches + places).flatten(2).mT], 1)
        features: Tensor = self.norm(self.blocks(tokens)[:, 0])
        return features


class _Block(nn.Module):
    def __init__(self, last: bool) -> None:
        super().__init__()
        self.kept = slice(1 if last else None)  # in the end only the class token is read
        self.norm1, self.norm2 = (nn.LayerNorm(WIDTH, 1e-6) for _ in range(2))
        self.ls1, self.ls2 = (nn.ParameterDict({"gamma": torch.empty(WIDTH)}) for _ in range(2))
        self.attn = nn.ModuleDict({"qkv": Dense(WIDTH, 3 * WIDTH), "proj": Dense(WIDTH, WIDTH)})
        self.mlp = nn.ModuleDict({"fc1": Dense(WIDTH, 4 * WIDTH), "fc2": Dense(4 * WIDTH, WIDTH)})

    def forward(self, tokens: Tensor) -> Tensor:
        heads = self.attn["qkv"](self.norm1(tokens)).unflatten(2, (3, HEADS, -1))
        attended = F.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4)).transpose(1, 2)
        change = self.attn["proj"](attended[:, self.kept].flatten(2))
        tokens = tokens[:, self.kept].addcmul(self.ls1["gamma"], change)
        hidden = F.gelu(self.mlp["fc1"](self.norm2(tokens)))
        return tokens.addcmul(self.ls2["gamma"], self.mlp["fc2"](hidden))

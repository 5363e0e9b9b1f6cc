"""The compressibility reward of DDPO (Black et al. 2023)."""

import io

import torch
from pydantic import Field
from torch import Tensor

import garbench
from garbench import Reward, to_picture, to_uint8


class Jpeg(Reward):
    """Minus an image's size as a JPEG, in kB. It has no gradients."""

    name = "jpeg"
    version = 1

    class Options(garbench.Options):
        quality: int = Field(95, ge=1, le=100)
        """That of the JPEG."""

    def forward(self, images: Tensor) -> Tensor:
        sizes = []
        for image in to_uint8(images.detach()).cpu():
            to_picture(image).save(file := io.BytesIO(), "JPEG", quality=self.options.quality)
            sizes.append(file.tell() / 1000)
        return -torch.tensor(sizes, device=images.device)

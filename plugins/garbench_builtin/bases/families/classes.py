"""A class-conditional network. Its prompts are the numbers of its classes."""

from typing import Any

import torch
from torch import Tensor

from garbench_builtin.bases.families import Family


class Classes(Family):
    network = "unet", "UNet2DModel"

    def encode(self, pipeline: Any, texts: list[str]) -> tuple[Tensor, ...]:
        return (torch.tensor([int(text or 0) for text in texts]),)

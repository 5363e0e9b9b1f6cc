"""Small random distortions, which leave what an image shows unchanged."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def distort(images: Tensor, *, degrees: float, zoom: float, shift: float = 0.0) -> Tensor:
    """Turn each image by up to ±`degrees`, scale it by 1 ± `zoom` and move it by ±`shift` sides."""
    turn, grow, right, down = 2 * torch.rand(4, len(images), device=images.device) - 1
    angle, scale = turn * math.radians(degrees), 1 + grow * zoom
    cos, sin = angle.cos() / scale, angle.sin() / scale
    # In a sampling grid, a side is 2 long.
    matrix = torch.stack([cos, -sin, 2 * shift * right, sin, cos, 2 * shift * down], 1)
    grid = F.affine_grid(matrix.view(-1, 2, 3), list(images.shape), align_corners=False)
    return F.grid_sample(images, grid.to(images.dtype), padding_mode="border", align_corners=False)

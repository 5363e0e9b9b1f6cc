"""A small U-Net that predicts a flow's velocity."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from garbench import Shape

FREQUENCIES = 8


class Block(nn.Module):
    def __init__(self, width: int, time_size: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
        self.norm = nn.GroupNorm(math.gcd(width, 8), width)
        self.modulation = nn.Linear(time_size, 2 * width)
        nn.init.zeros_(self.second.weight)

    def forward(self, maps: Tensor, time: Tensor) -> Tensor:
        scale, shift = self.modulation(time)[:, :, None, None].chunk(2, 1)
        change: Tensor = self.second(F.silu(self.norm(self.first(maps)) * (1 + scale) + shift))
        return maps + change


class UNet(nn.Module):
    """Works on 2×2 patches, then at half that resolution, where a linear layer sees everything."""

    def __init__(self, shape: Shape, width: int) -> None:
        super().__init__()
        size = 4 * width
        self.time = nn.Sequential(nn.Linear(2 * FREQUENCIES, size), nn.SiLU())
        self.enter = nn.Conv2d(shape.channels, width, 2, 2)
        self.down = nn.Conv2d(width, 2 * width, 2, 2)
        self.up = nn.ConvTranspose2d(2 * width, width, 2, 2)
        self.leave = nn.ConvTranspose2d(width, shape.channels, 2, 2)
        self.blocks = nn.ModuleList(Block(k * width, size) for k in (1, 2, 1))
        cells = 2 * width * (shape.height // 4) * (shape.width // 4)
        self.gather, self.scatter = nn.Linear(cells, size), nn.Linear(size, cells)

    def forward(self, images: Tensor, t: Tensor) -> Tensor:
        angles = t[:, None] * torch.arange(1, FREQUENCIES + 1, device=t.device) * math.pi / 2
        time = self.time(torch.cat([angles.sin(), angles.cos()], 1))
        fine = self.blocks[0](self.enter(images), time)
        coarse = self.down(fine)
        overview = F.silu(self.gather(coarse.flatten(1)) + time)
        coarse = self.blocks[1](coarse + self.scatter(overview).view_as(coarse), time)
        velocity: Tensor = self.leave(self.blocks[2](fine + self.up(coarse), time + overview))
        return velocity

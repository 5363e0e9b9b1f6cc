"""What a panel meets in training besides real images: damage to ignore, and junk to refuse.

Compression, pixelation, checks, scrambled tiles and optimised noise must stay out of this file.
They are the controls that show whether a judge copes with what it was not taught.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from garbench import Shape

DAMAGED = 0.2  # the share of images that each kind of damage strikes


def damaged(images: Tensor) -> Tensor:
    """Each image is struck independently, so a score that damage moves would misorder pairs."""

    def strength(most: float) -> Tensor:
        struck = torch.rand(len(images), 1, 1, 1, device=images.device) < DAMAGED
        return most * struck * torch.rand_like(struck, dtype=images.dtype)

    blurred = _resampled(images, 1.5 + 3.5 * float(torch.rand(())))
    images = torch.where(strength(1) > 0, blurred, images)
    images = images.lerp(images.mean((1, 2, 3), keepdim=True), strength(0.3))
    return (images + strength(0.35) * torch.randn_like(images)).clamp(-1, 1)


def junk(count: int, shape: Shape) -> Tensor:
    """Noise of any grain, stripes at any angle and flat colours, between two random colours."""

    def each(*size: int) -> Tensor:
        return torch.rand(count, *(size or (1,)), 1, 1)

    rows, columns = torch.arange(shape.height)[:, None], torch.arange(shape.width)
    angle, period = math.pi * each(), 2 * (max(shape[1:]) / 4) ** each()
    phase = (rows * angle.sin() + columns * angle.cos()) / period + each()
    stripes = (2 * math.pi * phase).sin() * 10 ** each()
    noise = _resampled(torch.randn(count, *shape), 4 ** float(torch.rand(())))
    noise = torch.where(each() < 0.5, torch.randn(count, *shape), noise / noise.std())
    noise = torch.where(each() < 0.3, noise[:, :1], noise) * 3 ** each()
    kind = each()
    pattern = torch.where(kind < 0.45, noise, stripes).clamp(-1, 1) * (kind < 0.85)
    colours = (3 * each(2, shape.channels) - 1.5).clamp(-1, 1)  # often pure, as backgrounds are
    colours = torch.where(each(1, 1) < 0.3, colours[:, :, :1], colours)
    return colours[:, 0].lerp(colours[:, 1], (pattern + 1) / 2)


def _resampled(images: Tensor, factor: float) -> Tensor:
    size = [max(1, round(side / factor)) for side in images.shape[2:]]
    small = F.interpolate(images, size, mode="bilinear", antialias=True)
    return F.interpolate(small, images.shape[2:], mode="bilinear")

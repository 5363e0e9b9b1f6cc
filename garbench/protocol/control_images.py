"""The images that a judge is tested on. None is a method's output, and each is seeded."""

import io
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from garbench.core.images import encoded, to_float, to_picture, to_uint8

NOISE = 0.1  # the standard deviation, as a share of the range
JPEG_QUALITY = 15
ASCENT_STEPS, ASCENT_IMAGES = 30, 32


def blurred(images: Tensor) -> Tensor:
    """Shrunk to a quarter of each side, and enlarged again."""

    def blur(batch: Tensor) -> Tensor:
        small = F.interpolate(batch.float(), scale_factor=0.25, mode="bilinear", antialias=True)
        return F.interpolate(small, images.shape[2:], mode="bilinear").round().to(torch.uint8)

    return torch.cat([blur(batch) for batch in images.split(128)])


def noised(images: Tensor) -> Tensor:
    return to_uint8(to_float(images) + 2 * NOISE * torch.randn(images.shape, generator=_rng()))


def compressed(images: Tensor) -> Tensor:
    files = (encoded(to_picture(image), "JPEG", quality=JPEG_QUALITY) for image in images)
    pixels = np.stack([np.atleast_3d(np.array(Image.open(io.BytesIO(file)))) for file in files])
    return torch.from_numpy(pixels).permute(0, 3, 1, 2)


def pixelated(images: Tensor) -> Tensor:
    """In blocks of two by two pixels."""
    small = F.interpolate(images.float(), scale_factor=0.5, mode="area")
    return F.interpolate(small, images.shape[2:]).round().to(torch.uint8)


def noise(like: Tensor) -> Tensor:
    return torch.randint(256, like.shape, generator=_rng(), dtype=torch.uint8)


def stripes(like: Tensor) -> Tensor:
    """Of two colours: level, upright or diagonal."""
    rows, columns, width = _grid(like)
    down, across = torch.tensor([(1, 0), (0, 1), (1, 1), (1, -1)])[torch.arange(len(like)) % 4].T
    distance = rows * down.view(-1, 1, 1, 1) + columns * across.view(-1, 1, 1, 1)
    return _two_colours(like, distance // width % 2 == 0)


def checks(like: Tensor) -> Tensor:
    rows, columns, width = _grid(like)
    return _two_colours(like, (rows // width + columns // width) % 2 == 0)


def flat_colours(like: Tensor) -> Tensor:
    return _two_colours(like, torch.ones_like(like, dtype=torch.bool))


def scrambled(images: Tensor) -> Tensor:
    """Cut into about eight by eight tiles, which are shuffled: real texture, and no shape."""
    size, side = images.shape[2:], max(min(images.shape[2:]) // 8, 1)
    tiles = F.unfold(images.float(), side, stride=side)
    order = torch.rand(len(tiles), 1, tiles.shape[2], generator=_rng()).argsort(2)
    return F.fold(tiles.gather(2, order.expand_as(tiles)), size, side, stride=side).to(torch.uint8)


@torch.enable_grad()
def optimised(like: Tensor, score: Callable[[Tensor], Tensor]) -> Tensor:
    """Noise, after gradient ascent on a score."""
    images = (to_float(noise(like[:ASCENT_IMAGES])) / 10).requires_grad_()
    optimiser = torch.optim.Adam([images], 0.1, maximize=True)
    for _ in range(ASCENT_STEPS):
        (images.grad,) = torch.autograd.grad(score(images.tanh()).sum(), images)
        optimiser.step()
    return to_uint8(images.detach().tanh())


def _grid(like: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each pixel's row and column, and for each image a width of up to a quarter of its side."""
    count, _, height, width = like.shape
    widths = 1 + torch.randint(max(min(height, width) // 4, 1), (count, 1, 1, 1), generator=_rng())
    return torch.arange(height)[:, None], torch.arange(width), widths


def _two_colours(like: Tensor, first: Tensor) -> Tensor:
    size = (2, *like.shape[:2], 1, 1)
    colours = torch.randint(256, size, generator=_rng(1), dtype=torch.uint8)
    return torch.where(first, colours[0], colours[1])


def _rng(seed: int = 0) -> torch.Generator:
    return torch.Generator().manual_seed(seed)

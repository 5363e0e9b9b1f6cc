"""ADA: augment what the critic sees, as often as it takes to keep it from overfitting."""

import math

import torch
from torch import Tensor, nn

from garbench import laid_out

MAX_PROBABILITY = 0.8
"""Beyond this the augmentations leak into the generated images."""


class AdaptiveAugmentation(nn.Module):
    """Applies each operation to each image with probability p. Linear in the images."""

    p: Tensor

    def __init__(self, p: float, target: float | None, ramp_images: int) -> None:
        super().__init__()
        self.target = target
        self.ramp_images = ramp_images
        self.register_buffer("p", torch.tensor(p))

    @torch.no_grad()
    def adapt(self, real_scores: Tensor, fake_scores: Tensor) -> None:
        """Raise p while the critic tells reals from fakes more easily than the target.

        The original watches the sign of the reals' scores. A ranking loss leaves their level
        free, so this watches the sign of each real's lead over its fake.
        """
        if self.target is not None:
            ease = (real_scores - fake_scores).sign().mean()
            self.p += (ease - self.target).sign() * (len(real_scores) / self.ramp_images)
            self.p.clamp_(0, MAX_PROBABILITY)

    def forward(self, images: Tensor) -> Tensor:
        if not self.training:
            return images
        # Half precision cannot hold a pixel's position.
        with torch.autocast("cuda" if images.is_cuda else "cpu", enabled=False):
            lots, side = Lots(len(images), self.p), images.shape[-1]
            pixels = images.float().flatten(2).mT
            pixels = recolour(move(pixels, side, lots), lots)
            return laid_out(torch.unflatten(pixels.mT, 2, (side, side)))


class Lots:
    """Random amounts, one an image, each zero unless its operation fires."""

    def __init__(self, count: int, p: Tensor) -> None:
        self.count = count
        self.p = p

    def normal(self, deviation: float, size: int = 1) -> Tensor:
        return self._fired(deviation * torch.randn(self.count, 1, size, device=self.p.device))

    def uniform(self, bound: float, size: int = 1) -> Tensor:
        unit = torch.rand(self.count, 1, size, device=self.p.device)
        return self._fired(bound * (2 * unit - 1))

    def integer(self, choices: int) -> Tensor:
        return self._fired(torch.randint(choices, (self.count, 1, 1), device=self.p.device).float())

    def sign(self) -> Tensor:
        return 1 - 2 * self.integer(2)

    def _fired(self, amounts: Tensor) -> Tensor:
        return amounts * (torch.rand(self.count, 1, 1, device=self.p.device) < self.p)


def move(pixels: Tensor, side: int, lots: Lots) -> Tensor:
    """Flip, turn, scale, stretch and shift images held as images×pixels×channels."""
    angle = lots.integer(4) * (math.pi / 2) + lots.uniform(math.pi)
    scale, stretch = lots.normal(0.2).exp2(), lots.normal(0.2).exp2()
    shift = lots.uniform(side / 8, size=2).round() + lots.normal(side / 8, size=2)
    centre = (side - 1) / 2
    across = torch.arange(side, device=pixels.device) - centre
    x, y = across * (lots.sign() * scale * stretch), (across * (scale / stretch)).mT
    column = x * angle.cos() + (centre + shift[..., :1] - y * angle.sin())
    row = x * angle.sin() + (centre + shift[..., 1:] + y * angle.cos())
    return _interpolate(pixels, side, row.flatten(1), column.flatten(1))


def recolour(pixels: Tensor, lots: Lots) -> Tensor:
    """Change brightness and contrast, flip the luma, turn the hue and change the saturation."""
    identity = torch.eye(pixels.shape[-1], device=pixels.device)
    luma = torch.full_like(identity, 1 / len(identity))
    # Both are zero for grey images, which have no hue or saturation.
    chroma, quarter_turn = identity - luma, (identity.roll(1, 0) - identity.roll(-1, 0)) / 3**0.5
    contrast, flip, hue = lots.normal(0.5).exp2(), lots.sign(), lots.uniform(math.pi)
    colour = lots.normal(1).exp2() * (hue.cos() * chroma + hue.sin() * quarter_turn)
    return torch.bmm(pixels + lots.normal(0.2), contrast * (flip * luma + colour))


def _interpolate(pixels: Tensor, side: int, row: Tensor, column: Tensor) -> Tensor:
    """Bilinear sampling with reflection, by `gather`, which any penalty can differentiate twice."""

    def neighbours(position: Tensor) -> tuple[Tensor, Tensor]:
        last = side - 1
        reflected = last - (position.remainder(2 * last) - last).abs()
        before = reflected.floor().clamp(max=last - 1)
        return before.long(), (reflected - before)[:, None]

    (top, down), (left, right) = neighbours(row), neighbours(column)
    planes = pixels.mT.contiguous()
    corner = (top * side + left)[:, None]

    def at(offset: int) -> Tensor:
        return planes.gather(2, (corner + offset).expand_as(planes))

    return at(0).lerp(at(1), right).lerp(at(side).lerp(at(side + 1), right), down).mT

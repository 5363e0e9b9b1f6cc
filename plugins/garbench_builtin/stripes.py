"""Pictures of upright stripes, and the colours that they show."""

import torch
import torch.nn.functional as F
from torch import Tensor

COLOURS = 5  # of a palette
# Oklab (Ottosson 2020): from linear RGB to the cones' responses, and from their cube roots on.
CONES = ((0.4122, 0.5363, 0.0515), (0.2119, 0.6807, 0.1074), (0.0883, 0.2817, 0.6300))
OPPONENTS = ((0.2105, 0.7936, -0.0041), (1.9780, -2.4286, 0.4506), (0.0259, 0.7828, -0.8087))


def drawn(colours: Tensor, size: tuple[int, ...]) -> Tensor:
    """N×C×H×W, from N×C×stripes."""
    height, width = size
    across = colours[:, :, torch.arange(width) * colours.shape[2] // width]
    return across[:, :, None].expand(-1, -1, height, -1).contiguous()


def colours_of(images: Tensor, stripes: int = COLOURS) -> Tensor:
    """Each stripe's mean, N×C×stripes."""
    return F.adaptive_avg_pool1d(images.mean(2), stripes)


def unevenness(images: Tensor) -> Tensor:
    """The root mean square of what flat stripes leave unexplained."""
    return (images - drawn(colours_of(images), images.shape[2:])).square().mean((1, 2, 3)).sqrt()


def perceived(images: Tensor) -> Tensor:
    """A palette in Oklab, N×3×5, where distances are as people see them. Mid-grey is about 0."""
    rgb = (colours_of(images).expand(-1, 3, -1).clamp(-1, 1) + 1) / 2
    cones = rgb.new_tensor(CONES) @ rgb**2.2 + 1e-3  # which keeps the slope at black finite
    return 5 * (rgb.new_tensor(OPPONENTS) @ (cones ** (1 / 3) - 0.6))

"""A Reward."""

from torch import Tensor

from garbench import Reward


class Symmetry(Reward):
    """How like its mirror image a picture is."""

    name = "symmetry"

    def forward(self, images: Tensor) -> Tensor:
        return -(images - images.flip(3)).square().mean((1, 2, 3))

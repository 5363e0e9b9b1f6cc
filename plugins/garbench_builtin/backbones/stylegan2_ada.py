"""The `stylegan2-ada` backbone (section 7.3)."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from garbench import Backbone, Critic, Generator, InputError, Shape
from garbench_builtin.backbones.stylegan2.augmentation import MAX_PROBABILITY, AdaptiveAugmentation
from garbench_builtin.backbones.stylegan2.critic import StyleCritic
from garbench_builtin.backbones.stylegan2.generator import StyleGenerator

RESOLUTIONS = {16: (4, 8, 16), 28: (7, 14, 28), 32: (4, 8, 16, 32), 64: (4, 8, 16, 32, 64)}


class StyleGan2Ada(Backbone):
    """StyleGAN2 with adaptive augmentation, at 16, 28, 32 or 64 px.

    It follows the original's CIFAR-10 recipe: no path length penalty, no style mixing and no
    shortcuts in the critic.
    """

    name = "stylegan2-ada"
    version = 1

    class Options(Backbone.Options):
        capacity: int = Field(256, ge=64, le=1_048_576)
        """A layer at resolution r has capacity / r channels, up to `max_width`."""
        max_width: int = Field(64, ge=1, le=4096)
        """The most channels that a layer has."""
        style_size: int = Field(64, ge=1, le=4096)
        """The size of the noise and of the style."""
        p: float = Field(0.0, ge=0, le=MAX_PROBABILITY)
        """Each augmentation's probability at the start."""
        target: float | None = Field(0.8, gt=-1, lt=1)
        """p rises while the mean sign of (real score − fake score) is above this; null fixes p."""
        ramp_images: int = Field(500_000, ge=1, le=1_000_000_000_000)
        """How many fakes it would take for p to go from 0 to 1."""

    options: Options
    presets = {
        "smoke": {"capacity": 128, "max_width": 16, "style_size": 16},
        "paper": {"capacity": 16_384, "max_width": 512, "style_size": 512},
    }

    def __init__(self, options: Options, shape: Shape) -> None:
        super().__init__(options, shape)
        if shape.height != shape.width or shape.height not in RESOLUTIONS:
            raise InputError(
                f"{self.name} draws square images of {', '.join(map(str, RESOLUTIONS))} px, "
                f"not {shape.width}×{shape.height}."
            )
        self.widths = [
            min(options.capacity // side, options.max_width) for side in RESOLUTIONS[shape.height]
        ]

    def generator(self, code_size: int = 0) -> Generator:
        return StyleGenerator(self.shape, self.widths, self.options.style_size, code_size)

    def critic(self, outputs: int = 1) -> Critic:
        options = self.options
        augment = AdaptiveAugmentation(options.p, options.target, options.ramp_images)
        return StyleCritic(self.shape, self.widths, outputs, augment)

    def method_defaults(self) -> Mapping[str, Any]:
        return {
            "rate": 0.0025,
            "beta1": 0.0,
            "beta2": 0.99,
            "penalty": "r1",
            "penalty_weight": 0.0002 * self.shape.height**2 / 32,
            "penalty_every": 16,
        }

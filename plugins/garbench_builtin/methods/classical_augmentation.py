"""A control for section 7.4: what a practitioner would try before training a generator."""

from typing import Annotated

from pydantic import Field
from torch import Tensor

from garbench import Search
from garbench_builtin.methods.oversample import Oversample
from garbench_builtin.methods.shared.distortion import distort


class ClassicalAugmentation(Oversample):
    """A control that repeats the lists' winners, randomly turned, scaled and shifted."""

    name = "classical-augmentation"
    display_name = "Classical augmentation"
    version = 1
    works_on = "pixels"

    class Options(Oversample.Options):
        degrees: Annotated[float, Search(0, 30)] = Field(15.0, ge=0, le=180)
        """The largest turn."""
        zoom: Annotated[float, Search(0, 0.25)] = Field(0.1, ge=0, lt=1)
        """The largest change of scale."""
        shift: Annotated[float, Search(0, 0.2)] = Field(0.1, ge=0, le=1)
        """The largest shift, as a share of the side."""

    options: Options

    def sample(self, n: int, condition: int | None = None) -> Tensor:
        winners, options = super().sample(n), self.options
        images = distort(winners, degrees=options.degrees, zoom=options.zoom, shift=options.shift)
        return images.clamp(-1, 1)

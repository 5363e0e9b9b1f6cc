"""Drawn shapes, whose attributes can be measured exactly from any image's pixels."""

from collections.abc import Callable, Mapping, Sequence

import torch
from pydantic import Field
from torch import Tensor

from garbench import Attribute, Corpus, Dataset, Defaults, Description, Preset, to_float, to_uint8


def area(images: Tensor) -> Tensor:
    """The share of the image that the shape covers."""
    return _red_and_blue(images).sum(1).mean((1, 2))


def redness(images: Tensor) -> Tensor:
    """From 0 for a blue shape to 1 for a red one."""
    red, blue = _red_and_blue(images).sum((2, 3)).unbind(1)
    return red / (red + blue).clamp(min=1e-6)


def rightness(images: Tensor) -> Tensor:
    """Where the shape's centre of mass is, from 0 at the left edge to 1 at the right."""
    columns = _red_and_blue(images).sum((1, 2))
    width = images.shape[-1]
    position = (torch.arange(width, device=images.device) + 0.5) / width
    return (columns * position).sum(1) / columns.sum(1).clamp(min=1e-6)


def _red_and_blue(images: Tensor) -> Tensor:
    """These two channels in [0, 1]. They sum to 1 inside a shape and to 0 outside."""
    return (images[:, ::2].float().clamp(-1, 1) + 1) / 2


MEASURES: Mapping[str, Callable[[Tensor], Tensor]] = {
    "large": area,
    "red": redness,
    "right": rightness,
}


class Shapes(Dataset):
    """Discs, squares and diamonds on black, with an exact judge and nothing to download."""

    name = "shapes"
    version = 1
    licence = "Drawn by garbench."
    questions = {
        "large": "Which shape is larger?",
        "not-large": "Which shape is smaller?",
        "red": "Which shape is redder?",
        "not-red": "Which shape is bluer?",
        "right": "Which shape is further to the right in its picture?",
        "not-right": "Which shape is further to the left in its picture?",
    }

    class Options(Dataset.Options):
        size: int = Field(32, ge=16, le=64)
        """The side of an image, in pixels."""
        count: int = Field(8_000, ge=100, le=1_000_000)
        """How many images to draw."""

    options: Options
    presets = {"smoke": {"size": 16, "count": 1_000}}

    def attributes(self) -> Sequence[str]:
        return tuple(MEASURES)

    def defaults(self, preset: Preset) -> Defaults:
        return Defaults(
            preferences="scores",
            proxy="cnn",
            judge="oracle",
            encoder="random-conv",
            options={"proxy": {"shift": 0.0}},  # a shift would change `right`
        )

    def load(self) -> Corpus:
        lots = torch.rand(self.options.count, 6, generator=torch.Generator().manual_seed(0))
        images = torch.cat([draw(some, self.options.size) for some in lots.split(500)])
        pixels = to_float(images)
        # Measured, not copied from the lots, so that the oracle agrees with them exactly.
        attributes = {name: Attribute(scores=measure(pixels)) for name, measure in MEASURES.items()}
        return Corpus(images=images, attributes=attributes, distinct=True)

    def describe(self, attribute: str | None = None) -> Description:
        corpus, gallery = self.load(), {}
        for name in [attribute.removeprefix("not-")] if attribute else self.attributes():
            scores = corpus.true_scores(name)
            assert scores is not None
            spread = torch.linspace(0, len(corpus) - 1, 12).long()
            gallery[f"most to least {name}"] = corpus.images[(-scores).argsort()[spread]]
        facts = {"images": len(corpus), "attributes": list(corpus.attributes)}
        return Description(facts=facts, gallery=gallery)


def draw(lots: Tensor, size: int) -> Tensor:
    """One uint8 image for each row of six numbers in [0, 1). Each sets one independent property."""
    form, extent, across, down, red, green = lots.T[..., None, None]
    position = (torch.arange(size) + 0.5) / size
    # The widest shape, a diamond, just fits at either end of the centre's range.
    x = (position - (0.35 + 0.3 * across)).abs()
    y = (position[:, None] - (0.35 + 0.3 * down)).abs()
    # Each distance is scaled so that the three forms have one area at one radius.
    disc, square, diamond = x.hypot(y), x.maximum(y) * 1.128, (x + y) * 0.798
    distance = torch.where(form < 1 / 3, disc, torch.where(form < 2 / 3, square, diamond))
    radius = 0.12 + 0.15 * extent
    cover = ((radius - distance) * size + 0.5).clamp(0, 1)
    colour = torch.stack([red, 0.2 + 0.6 * green, 1 - red], 1)
    return to_uint8(2 * cover[:, None] * colour - 1)

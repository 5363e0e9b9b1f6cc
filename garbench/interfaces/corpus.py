"""What a dataset loads."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

import torch
from torch import Tensor

from garbench.core.images import Shape
from garbench.interfaces.lists import PADDING, Lists


class Part(IntEnum):
    """Which side of the split an image is on."""

    TRAIN = 0
    VALIDATION = 1
    TEST = 2
    WITHHELD = 3
    """Training data that only the judge and the validator learn from."""


@dataclass(frozen=True, kw_only=True)
class Attribute:
    """What is known about one property of the images. Give one of the first three."""

    comparisons: Lists | None = None
    """As collected, without ties."""
    scores: Tensor | None = None
    """Each image's true value, higher preferred; NaN where it is unknown."""
    class_scores: tuple[float, ...] | None = None
    """Each class's value, higher preferred, for a corpus with labels."""
    ties: Tensor | None = None
    """Beside comparisons: rows of two images that people found equal. Only rankers learn them."""


@dataclass(frozen=True, kw_only=True)
class Corpus:
    """Images, and what is known about them."""

    images: Tensor
    """uint8, N×C×H×W."""
    attributes: Mapping[str, Attribute]
    labels: Tensor | None = None
    """Each image's class, counted from 0."""
    parts: Tensor | None = None
    """Each image's `Part`, if the dataset has a split of its own. Otherwise garbench splits."""
    distinct: bool = False
    """True if no image is a copy of another. Otherwise garbench moves copies into one part."""
    ranking_only: Tensor | None = None
    """True for images that serve comparisons but are not what generators should draw."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """JSON values to record with every run, such as which optional files were used."""

    def __len__(self) -> int:
        return len(self.images)

    @property
    def shape(self) -> Shape:
        return Shape(*self.images.shape[1:])

    def true_scores(self, attribute: str) -> Tensor | None:
        """Each image's true value, from its score or its class, where the dataset knows it."""
        known = self.attributes[attribute]
        if known.class_scores is not None and self.labels is not None:
            return torch.tensor(known.class_scores, dtype=torch.float32)[self.labels]
        return known.scores

    def subset(self, indices: Tensor) -> "Corpus":
        """These images alone, with the comparisons among them."""
        new_index = torch.full((len(self),), PADDING)
        new_index[indices] = torch.arange(len(indices))

        def pick(values: Tensor | None) -> Tensor | None:
            return None if values is None else values[indices]

        def narrow(known: Attribute) -> Attribute:
            lists = None if known.comparisons is None else known.comparisons.renumbered(new_index)
            ties = None if known.ties is None else Lists(known.ties).renumbered(new_index).items
            return replace(known, comparisons=lists, scores=pick(known.scores), ties=ties)

        return replace(
            self,
            images=self.images[indices],
            attributes={name: narrow(known) for name, known in self.attributes.items()},
            labels=pick(self.labels),
            parts=pick(self.parts),
            ranking_only=pick(self.ranking_only),
        )

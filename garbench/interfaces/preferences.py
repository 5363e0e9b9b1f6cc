"""The PreferenceSource interface."""

from abc import ABC, abstractmethod
from typing import Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from garbench.interfaces import options as base
from garbench.interfaces.corpus import Corpus
from garbench.interfaces.lists import Lists
from garbench.interfaces.plugin import Plugin


class PreferenceSource(Plugin, ABC):
    """Turns a dataset and an attribute into preference lists.

    garbench calls `collect`, applies these options, fits the proxy to what is left, and
    hands methods the result of `augment`.
    """

    class Options(base.Options):
        limit: int | None = Field(None, ge=1)
        """Keep at most this many of the collected comparisons."""
        noise: float = Field(0.0, ge=0, le=1)
        """The share of the collected comparisons that are reversed."""
        annotators: int = Field(40, ge=1, le=1_000_000)
        """Simulated ones, among whom the collected comparisons are dealt."""
        careless: float = Field(0.0, ge=0, le=1)
        """The share of them who order the images at random."""
        minority: float = Field(0.0, ge=0, le=1)
        """The share of them who have the opposite taste."""

        @model_validator(mode="after")
        def _shares_fit(self) -> Self:
            if self.careless + self.minority > 1:
                raise ValueError("careless and minority add up to more than 1")
            return self

    def __init__(self, options: base.Options) -> None:
        self.options = options

    @abstractmethod
    def collect(self, train: Corpus, attribute: str, rng: torch.Generator) -> Lists:
        """The comparisons that people gave, or would give, among the training images.

        Raise `InputError` if the dataset lacks what this source needs.
        """

    def augment(
        self, collected: Lists, train: Corpus, attribute: str, proxy: Tensor, rng: torch.Generator
    ) -> Lists:
        """The lists that methods see, given the proxy's score for each training image."""
        return collected

    def classes(self, train: Corpus, attribute: str) -> int | None:
        """How many ordered classes the lists range over; `None` if the attribute is continuous."""
        return None

"""The PreferenceSource interface."""

from abc import ABC, abstractmethod

import torch
from pydantic import Field
from torch import Tensor

from garbench.interfaces import options as base
from garbench.interfaces.corpus import Corpus
from garbench.interfaces.lists import Lists
from garbench.interfaces.plugin import Plugin


class PreferenceSource(Plugin, ABC):
    """Turns a dataset and an attribute into preference lists.

    garbench calls `collect`, applies `limit` and `noise`, fits the proxy to what is left, and
    hands methods the result of `augment`.
    """

    class Options(base.Options):
        limit: int | None = Field(None, ge=1)
        """Keep at most this many of the collected comparisons."""
        noise: float = Field(0.0, ge=0, le=1)
        """The share of the collected comparisons that are reversed."""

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

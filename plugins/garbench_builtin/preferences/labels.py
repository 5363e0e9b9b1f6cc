"""Preferences over a discrete property (the paper's section 3)."""

import torch
from pydantic import Field
from torch import Tensor

from garbench import Corpus, InputError, Lists, PreferenceSource
from garbench_builtin.preferences.shared.drawing import lists_over_classes


class Labels(PreferenceSource):
    """Full or partial lists of images from distinct classes. Classes that tie count as one."""

    name = "labels"
    version = 1

    class Options(PreferenceSource.Options):
        lists: int = Field(50_000, ge=1, le=50_000_000)
        """Those that are drawn."""
        min_length: int | None = Field(None, ge=2, le=1000)
        """Null for `max_length`. Lists are full when both are the number of classes."""
        max_length: int | None = Field(None, ge=2, le=1000)
        """Null for the number of classes."""

    options: Options
    presets = {"smoke": {"lists": 1_000}, "paper": {"lists": 500_000}}

    def collect(self, train: Corpus, attribute: str, rng: torch.Generator) -> Lists:
        longest = self.options.max_length or self.classes(train, attribute)
        shortest = self.options.min_length or longest
        rank = _ranks(train, attribute)
        return lists_over_classes(rank, self.options.lists, shortest, longest, rng)

    def classes(self, train: Corpus, attribute: str) -> int:
        return int(_ranks(train, attribute).max()) + 1


def _ranks(train: Corpus, attribute: str) -> Tensor:
    scores = train.true_scores(attribute)
    if scores is None or train.attributes[attribute].class_scores is None:
        way_out = "proxy or human" if scores is None else "scores"
        raise InputError(
            f"--preferences labels needs class labels, and this dataset has none. Use {way_out}."
        )
    rank: Tensor = (-scores).unique(return_inverse=True)[1]
    return rank

"""Comparisons as people gave them."""

import torch

from garbench import Corpus, InputError, Lists, PreferenceSource


class Human(PreferenceSource):
    """The comparisons as collected, and nothing more."""

    name = "human"
    version = 1

    def collect(self, train: Corpus, attribute: str, rng: torch.Generator) -> Lists:
        comparisons = train.attributes[attribute].comparisons
        if comparisons is None:
            way_out = "scores" if train.labels is None else "labels"
            raise InputError(
                f"--preferences {self.name} needs collected comparisons, and this dataset has "
                f"none. Use --preferences {way_out}."
            )
        return comparisons

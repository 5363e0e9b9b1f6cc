"""Preferences over a continuous property (the paper's section 4)."""

import torch
from pydantic import Field
from torch import Tensor

from garbench import Corpus, Lists, PreferenceSource
from garbench_builtin.preferences.shared.drawing import (
    lists_by_score,
    lists_over_classes,
    of_drawable,
)


class Scores(PreferenceSource):
    """Lists ordered by true scores, or by the proxy's where the dataset has only comparisons."""

    name = "scores"
    version = 1

    class Options(PreferenceSource.Options):
        lists: int = Field(50_000, ge=1, le=50_000_000)
        """Those that are drawn."""
        length: int | None = Field(None, ge=2, le=1000)
        """Null for pairs, or with `bins` for full lists."""
        bins: int | None = Field(None, ge=2, le=1000)
        """Cut the scores into this many equally large ordered classes (Theorem 11, Figure 5)."""
        margin: float = Field(0.0, ge=0, lt=1)
        """Without bins, the least gap between neighbours, as a share of the scores' range."""

    options: Options
    presets = {"smoke": {"lists": 1_000}, "paper": {"lists": 500_000}}

    def collect(self, train: Corpus, attribute: str, rng: torch.Generator) -> Lists:
        scores = train.true_scores(attribute)
        if scores is not None:
            return self._draw(scores, rng)
        return train.attributes[attribute].comparisons or Lists.of([])

    def augment(
        self, collected: Lists, train: Corpus, attribute: str, proxy: Tensor, rng: torch.Generator
    ) -> Lists:
        if train.true_scores(attribute) is not None:
            return collected
        return self._draw(of_drawable(proxy, train), rng)

    def classes(self, train: Corpus, attribute: str) -> int | None:
        return self.options.bins

    def _draw(self, scores: Tensor, rng: torch.Generator) -> Lists:
        options = self.options
        if options.bins is None:
            return lists_by_score(scores, options.lists, options.length or 2, options.margin, rng)
        edges = scores.nanquantile(torch.arange(1, options.bins) / options.bins)
        rank = (options.bins - 1 - torch.bucketize(scores, edges)).masked_fill(scores.isnan(), -1)
        length = options.length or options.bins
        return lists_over_classes(rank, options.lists, length, length, rng)

"""A PreferenceSource."""

import torch
from pydantic import Field

from garbench import Corpus, InputError, Lists, PreferenceSource


class Tournament(PreferenceSource):
    """Pairs from knockout tournaments, so that the better images are compared more often."""

    name = "tournament"

    class Options(PreferenceSource.Options):
        tournaments: int = Field(4, ge=1)
        """How many are played, each with a new draw of all the images."""

    options: Options

    def collect(self, train: Corpus, attribute: str, rng: torch.Generator) -> Lists:
        scores = train.true_scores(attribute)
        if scores is None:
            raise InputError("A tournament needs a dataset with scores or labels.")
        entrants, played = scores.isfinite().nonzero()[:, 0], []
        for _ in range(self.options.tournaments):
            left = entrants[torch.randperm(len(entrants), generator=rng)]
            while len(left) > 1:
                pairs = left[: len(left) // 2 * 2].view(-1, 2)
                pairs = pairs.gather(1, scores[pairs].argsort(dim=1, descending=True, stable=True))
                played.append(pairs[scores[pairs[:, 0]] > scores[pairs[:, 1]]])  # without the ties
                left = pairs[:, 0]
        return Lists(torch.cat(played))

"""Drawing random lists from images whose values are known."""

import torch
from torch import Tensor

from garbench import Corpus, InputError, Lists


def lists_over_classes(
    rank: Tensor, count: int, shortest: int, longest: int, rng: torch.Generator
) -> Lists:
    """Lists of one image from each of several distinct classes (the paper's Definition 1).

    `rank` is each image's class, 0 the best and -1 for none. Classes are chosen uniformly.
    """
    members = (rank >= 0).nonzero()[:, 0]
    members = members[rank[members].argsort(stable=True)]
    sizes = rank[members].unique(return_counts=True)[1]
    classes = len(sizes)
    if not 2 <= shortest <= longest <= classes:
        raise InputError(
            f"Lists of {shortest} to {longest} cannot be drawn from {classes} ordered classes: "
            "set preferences.min_length and preferences.max_length."
        )
    within = (torch.rand(count, classes, generator=rng, dtype=torch.float64) * sizes).long()
    one_of_each = members[sizes.cumsum(0) - sizes + within]
    lengths = torch.randint(shortest, longest + 1, (count, 1), generator=rng)
    chosen = torch.rand(count, classes, generator=rng).argsort(1) < lengths
    items = torch.where(chosen, one_of_each, -1).gather(
        1, (~chosen).byte().argsort(dim=1, stable=True)
    )
    return Lists(items[:, :longest])


def lists_by_score(
    scores: Tensor, count: int, length: int, margin: float, rng: torch.Generator
) -> Lists:
    """Uniformly drawn images in order of score (Definition 10). NaN scores are never drawn.

    A list is rejected unless its neighbours differ by more than `margin` of the scores' range.
    """
    members = (~scores.isnan()).nonzero()[:, 0]
    kept: list[Tensor] = []
    for _ in range(50 if len(members) else 0):
        drawn = members[torch.randint(len(members), (count, length), generator=rng)]
        values, order = scores[drawn].sort(dim=1, descending=True, stable=True)
        least_gap = margin * (scores[members].max() - scores[members].min())
        kept.append(drawn.gather(1, order)[(-values.diff(dim=1) > least_gap).all(1)])
        if sum(map(len, kept)) >= count:
            break
    if not sum(map(len, kept)):
        raise InputError(
            f"No {length} training images differ in score by a margin of {margin:g}. "
            "Lower preferences.margin, or shorten the lists."
        )
    return Lists(torch.cat(kept)[:count])


def of_drawable(scores: Tensor, train: Corpus) -> Tensor:
    """The scores, with NaN for images that serve comparisons only."""
    return (
        scores if train.ranking_only is None else scores.masked_fill(train.ranking_only, torch.nan)
    )

"""Splits a corpus, once, whatever the attribute and the seed."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from garbench.interfaces.corpus import Corpus, Part
from garbench.interfaces.lists import Lists
from garbench.protocol.copies import first_linked, originals

BOUNDARIES = (0.7, 0.85)  # train, validation, test
LARGEST_CLUSTER = 0.02  # as a share of the images
MOST_PAIRS = 200_000


def with_parts(corpus: Corpus) -> Corpus:
    """Give every image a Part, unless the dataset has, and bring each picture's copies into one."""
    picture, (cluster, compared) = originals(corpus), _clusters(corpus)
    parts = _drawn_parts(cluster, compared) if corpus.parts is None else corpus.parts
    parts = parts[_first_copy(picture, preferring=compared)]
    # Held-out images set the scale of diversity and recall, so each picture counts once there.
    extra = corpus.ranking_only
    drawable = np.ones(len(corpus), dtype=bool) if extra is None else ~extra.numpy()
    repeats = _first_copy(picture, preferring=drawable) != np.arange(len(corpus))
    if (repeats := repeats & np.isin(parts.numpy(), (Part.VALIDATION, Part.TEST))).any():
        extra = torch.from_numpy(repeats | ~drawable)
    return replace(corpus, parts=parts, ranking_only=extra)


def _first_copy(picture: np.ndarray, preferring: np.ndarray) -> np.ndarray:
    """For each image, the first of its picture's that is preferred, or else the first."""
    order = np.argsort(~preferring, kind="stable")
    pictures, first = np.unique(picture[order], return_index=True)
    found: np.ndarray = order[first][np.searchsorted(pictures, picture)]
    return found


def _drawn_parts(cluster: np.ndarray, compared: np.ndarray) -> Tensor:
    """Images that were compared with each other stay together, unless they are too many."""
    parts = np.empty(len(cluster), dtype=np.int64)
    # Split apart, so that adding images which nobody compared leaves the comparisons' split alone.
    for members in (np.flatnonzero(compared), np.flatnonzero(~compared)):
        _, local, sizes = np.unique(cluster[members], return_inverse=True, return_counts=True)
        order = np.random.RandomState(0).permutation(len(sizes))
        part_of = np.empty(len(sizes), dtype=np.int64)
        part_of[order] = np.searchsorted(BOUNDARIES, sizes[order].cumsum() / max(len(members), 1))
        parts[members] = part_of[local]
    return torch.from_numpy(parts)


def indices(corpus: Corpus, *parts: Part, drawable: bool | None = None) -> Tensor:
    """The images in those parts; with `drawable`, only those that generators do or do not learn."""
    assert corpus.parts is not None
    chosen = torch.isin(corpus.parts, torch.tensor(parts))
    if drawable is not None:
        extra = torch.zeros_like(chosen) if corpus.ranking_only is None else corpus.ranking_only
        chosen &= extra != drawable
    return chosen.nonzero()[:, 0]


def true_pairs(corpus: Corpus, attribute: str, *parts: Part, most: int = MOST_PAIRS) -> Tensor:
    """The (winner, loser) pairs of those parts: as collected, or else drawn from the true scores.

    A comparison of a training image with a held-out one belongs to no part, since a ranker has
    learned half of its answer. One across the two held-out parts belongs to the test.
    """
    assert corpus.parts is not None
    comparisons = corpus.attributes[attribute].comparisons
    if comparisons is not None:
        pairs = comparisons.pairs(10 * MOST_PAIRS)
        part = corpus.parts[pairs].where(corpus.parts[pairs] != Part.WITHHELD, Part.TRAIN)
        one_side = (part[:, 0] == Part.TRAIN) == (part[:, 1] == Part.TRAIN)
        return Lists(pairs[one_side & torch.isin(part.amax(1), torch.tensor(parts))]).pairs(most)
    scores = corpus.true_scores(attribute)
    assert scores is not None
    members = indices(corpus, *parts)
    members = members[~scores[members].isnan()]
    if not len(members):
        return members.view(0, 2)
    rng = torch.Generator().manual_seed(0)
    pairs = members[torch.randint(len(members), (min(most, 20 * len(members)), 2), generator=rng)]
    gap = scores[pairs[:, 0]] - scores[pairs[:, 1]]
    distinct: Tensor = torch.where(gap[:, None] > 0, pairs, pairs.flip(1))[gap != 0].unique(dim=0)
    return distinct


def _clusters(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Each image's cluster of images joined by comparisons, and whether it is in any."""
    count = len(corpus)
    lists = [a.comparisons for a in corpus.attributes.values() if a.comparisons is not None]
    if not lists:
        return np.arange(count), np.zeros(count, dtype=bool)

    best = torch.cat([each.items[:, :1].expand_as(each.items)[each.mask] for each in lists]).numpy()
    other = torch.cat([each.items[each.mask] for each in lists]).numpy()
    cluster = first_linked(count, best, other)
    compared = np.isin(np.arange(count), other)
    too_large = np.bincount(cluster)[cluster] > max(2, LARGEST_CLUSTER * compared.sum())
    return np.where(too_large, count + np.arange(count), cluster), compared

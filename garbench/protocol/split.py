"""Splits a corpus, once, whatever the attribute and the seed."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from garbench.interfaces.corpus import Corpus, Part
from garbench.interfaces.lists import Lists

BOUNDARIES = (0.7, 0.85)  # train, validation, test
LARGEST_CLUSTER = 0.02  # as a share of the images
MOST_PAIRS = 200_000


def with_parts(corpus: Corpus) -> Corpus:
    """Assign every image a Part, unless the dataset has.

    Images that were compared with each other stay together, so that no held-out comparison
    involves a training image. A cluster too large for that is split image by image.
    """
    if corpus.parts is not None:
        return corpus
    cluster, compared = _clusters(corpus)
    parts = np.empty(len(corpus), dtype=np.int64)
    # Split apart, so that adding images which nobody compared leaves the comparisons' split alone.
    for members in (np.flatnonzero(compared), np.flatnonzero(~compared)):
        _, local, sizes = np.unique(cluster[members], return_inverse=True, return_counts=True)
        order = np.random.RandomState(0).permutation(len(sizes))
        part_of = np.empty(len(sizes), dtype=np.int64)
        part_of[order] = np.searchsorted(BOUNDARIES, sizes[order].cumsum() / max(len(members), 1))
        parts[members] = part_of[local]
    return replace(corpus, parts=torch.from_numpy(parts))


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

    A comparison across parts belongs to the more held-out one.
    """
    assert corpus.parts is not None
    comparisons = corpus.attributes[attribute].comparisons
    if comparisons is not None:
        pairs = comparisons.pairs(10 * MOST_PAIRS)
        part = corpus.parts[pairs].where(corpus.parts[pairs] != Part.WITHHELD, Part.TRAIN)
        return Lists(pairs[torch.isin(part.amax(1), torch.tensor(parts))]).pairs(most)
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

    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    best = torch.cat([each.items[:, :1].expand_as(each.items)[each.mask] for each in lists]).numpy()
    other = torch.cat([each.items[each.mask] for each in lists]).numpy()
    graph = coo_array((np.ones(len(best), dtype=bool), (best, other)), shape=(count, count))
    _, cluster = connected_components(graph, directed=False)
    compared = np.isin(np.arange(count), other)
    too_large = np.bincount(cluster)[cluster] > max(2, LARGEST_CLUSTER * compared.sum())
    return np.where(too_large, count + np.arange(count), cluster), compared

"""Finding two camps of annotators, from which images each one favours."""

from typing import Any

import numpy as np

from garbench_builtin.datasets.annotators.pairs import Pairs

MOST_ANNOTATORS = 2000  # the busiest, whose agreement is held as a dense matrix
FEWEST = 2  # in a camp


def find_camps(pairs: Pairs) -> np.ndarray:
    """Each annotator's camp: 1 for the larger, 2 for the smaller, and 0 for none.

    Two people agree as far as the same images win for both. The leading eigenvector of those
    agreements parts opposite tastes, and the second one unrelated tastes.
    """
    from scipy.sparse import coo_array

    none = np.zeros(len(pairs.names), int)
    if len(none) < 2 * FEWEST:
        return none
    places = np.r_[pairs.who, pairs.who], np.r_[pairs.won, pairs.lost]
    signs = np.repeat([1.0, -1.0], len(pairs.who))
    net, seen = (
        coo_array((v, places), (len(none), pairs.images)).tocsr() for v in (signs, signs**2)
    )
    taste = net.multiply(seen.power(-0.5)).tocsr()  # of unit variance, for someone who guesses
    busiest = np.argsort(-pairs.by_annotator(), kind="stable")[:MOST_ANNOTATORS]
    products, variances = (_among(each[busiest]) for each in (taste, taste.power(2)))
    scale = np.sqrt(variances.sum(1) + 1e-9)
    _, vectors = np.linalg.eigh(products / np.sqrt(np.outer(scale, scale)))
    splits = [_settled(vector > 0, products, variances) for vector in vectors.T[-2:]]
    evidence = [_evidence(split, taste[busiest], products, variances) for split in splits]
    if max(evidence) <= 0:
        return none
    best = splits[np.argmax(evidence)]
    best = best if best.sum() <= len(best) / 2 else ~best
    leaning = taste @ (taste[busiest].T @ np.where(best, 1.0, -1.0))
    leaning[busiest] = np.where(best, 1, -1) * (variances.sum(1) > 0)
    return np.select([leaning < 0, leaning > 0], [1, 2])


def _among(rows: Any) -> np.ndarray:
    products: np.ndarray = (rows @ rows.T).toarray()
    np.fill_diagonal(products, 0)
    return products


def _settled(split: np.ndarray, products: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Each moves to the side with which they agree more, for each image that they share."""
    for _ in range(5):
        for who in range(len(split)):
            rates = [products[who] @ s / (variances[who] @ s + 1) for s in (split, ~split)]
            split[who] = rates[0] > rates[1]
    return split


def _evidence(split: np.ndarray, taste: Any, products: np.ndarray, variances: np.ndarray) -> float:
    """Positive if each camp agrees with itself far more than with the other, and beyond luck."""
    if min(split.sum(), (~split).sum()) < FEWEST:
        return -np.inf
    seen = taste.power(2)
    images = seen.sum() ** 2 / np.square(seen.sum(0)).sum()  # in effect, as some are seen more
    margins = []
    for camp, rest in ((split, ~split), (~split, split)):
        inside, between = (camp @ variances @ other + 1e-9 for other in (camp, rest))
        within, across = camp @ products @ camp / inside, camp @ products @ rest / between
        # The variances of those two, if this camp only guessed.
        noise = max(between, (seen.T @ camp) @ np.square(taste.T @ rest))
        doubts = 2 / inside, noise / between**2
        # As many deviations as the best split of such people would reach, and two more.
        luck = np.sqrt(camp.sum()) + camp.sum() / np.sqrt(images) + 2
        margins += [(within - across) / np.sqrt(sum(doubts)) - luck if within > 2 * across else -1]
        margins += [within / np.sqrt(doubts[0]) - 2]
    return float(min(margins))

"""How far each annotator agrees with the others."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from garbench_builtin.datasets.annotators.camps import find_camps
from garbench_builtin.datasets.annotators.pairs import Pairs
from garbench_builtin.datasets.sheets.bradley_terry import strengths

FOLDS = 10
ODDS = 20  # by which guessing must explain someone's votes better, to call them careless
FEWEST_REPEATS = 20
SIGNIFICANCE = 0.01  # for all annotators together


@dataclass(frozen=True)
class Annotators:
    pairs: Pairs
    shown_first: list[int] | None

    @cached_property
    def camps(self) -> np.ndarray:
        return find_camps(self.pairs)

    @cached_property
    def careless(self) -> np.ndarray:
        """Whose votes a coin explains far better than their camp's usual agreement does."""
        careless = np.zeros(len(self.camps), bool)
        for camp in np.unique(self.camps):
            mine = self.pairs.only(self.camps[self.pairs.who] == camp)
            right, tested = _agreement(mine) if self.camps.any() else self._with_all
            if np.count_nonzero(tested) > 2:
                usual = np.quantile(right[tested > 0] / tested[tested > 0], 0.6).clip(0.5, 0.95)
                odds = -right * np.log(2 * usual) - (tested - right) * np.log(2 - 2 * usual)
                careless |= odds > np.log(ODDS)
        return careless

    def facts(self) -> dict[str, Any]:
        from scipy.stats import binom

        pairs, (right, tested) = self.pairs, self._with_all
        counts, firsts = pairs.by_annotator(), None
        one_sided = np.zeros(len(counts), bool)
        if self.shown_first:
            firsts = pairs.by_annotator(np.array(self.shown_first)[pairs.row] == pairs.won)
            tail = binom.cdf(np.minimum(firsts, counts - firsts), counts, 0.5)
            one_sided = 2 * tail < SIGNIFICANCE / len(counts)
        marks = {"careless": self.careless, "one-sided": one_sided}
        each = [
            {
                "name": name,
                "pairs": int(counts[i]),
                "agreement": _share(right[i], tested[i]),
                "chose_left": None if firsts is None else _share(firsts[i], counts[i]),
                "camp": int(self.camps[i]) or None,
                "flags": [mark for mark, marked in marks.items() if marked[i]],
            }
            for i, name in enumerate(pairs.names)
        ]
        ceiling, repeated = self._ceiling()
        return {
            "agreement": _share(right.sum(), tested.sum()),
            "chose_left": None if firsts is None else _share(firsts.sum(), counts.sum()),
            "ceiling": ceiling,
            "pairs_voted_twice": repeated,
            "camps": np.bincount(self.camps)[1:].tolist(),
            "annotators": sorted(each, key=lambda a: (a["agreement"] is None, a["agreement"] or 0)),
        }

    @cached_property
    def _with_all(self) -> tuple[np.ndarray, np.ndarray]:
        return _agreement(self.pairs)

    def _ceiling(self) -> tuple[float | None, int]:
        """The most accuracy that a judge can have, and how many pairs show it.

        If a share p prefers one image, two people agree with chance a = p² + (1 − p)², and the
        best guess is right with (1 + √(2a − 1))/2. That is concave, so the mean a gives a bound.
        """
        pairs = self.pairs
        low, high = np.minimum(pairs.won, pairs.lost), np.maximum(pairs.won, pairs.lost)
        votes = pd.DataFrame({"pair": low << 32 | high, "who": pairs.who, "low": low == pairs.won})
        grouped = votes.drop_duplicates(["pair", "who"]).groupby("pair")["low"]
        n, k = (each[grouped.size() > 1] for each in (grouped.size(), grouped.sum()))
        if len(n) < FEWEST_REPEATS:
            return None, len(n)
        agree = 1 - (2 * k * (n - k) / (n * (n - 1))).mean()
        return round(float(1 + np.sqrt(max(0, 2 * agree - 1))) / 2, 3), len(n)


def _agreement(pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """How many of each one's pairs a fit without them predicts rightly, and how many at all."""
    fold = np.unique(pairs.who, return_inverse=True)[1] % FOLDS
    gaps = np.zeros(len(fold))
    for held_out in (fold == each for each in np.unique(fold)):
        fit = strengths(pairs.won[~held_out], pairs.lost[~held_out], pairs.images)
        gaps[held_out] = np.nan_to_num(fit[pairs.won[held_out]] - fit[pairs.lost[held_out]])
    return pairs.by_annotator(gaps > 0), pairs.by_annotator(gaps != 0)


def _share(part: float, whole: float) -> float | None:
    return round(float(part / whole), 3) if whole else None

"""A sheet's votes as pairs, each with its annotator."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from garbench_builtin.datasets.sheets.sheet import Sheet
from garbench_builtin.datasets.sheets.votes import LONGEST_LIST, Votes


@dataclass(frozen=True)
class Pairs:
    names: list[str]
    """The annotators', in order of first mention."""
    images: int
    who: np.ndarray
    won: np.ndarray
    lost: np.ndarray
    row: np.ndarray

    @classmethod
    def of(cls, sheet: Sheet, votes: Votes, images: int) -> "Pairs":
        """Rows without a name are nobody's."""
        named = sheet.annotators or []
        found = [pair for pair in _implied(votes, named) if named[pair[0]]]
        row, won, lost = np.array(found, np.int64).reshape(-1, 3).T
        who, names = pd.factorize(np.array(named, object)[row])
        return cls(list(names), images, who, won, lost, row)

    def only(self, kept: np.ndarray) -> "Pairs":
        parts = {name: getattr(self, name)[kept] for name in ("who", "won", "lost", "row")}
        return replace(self, **parts)

    def by_annotator(self, values: np.ndarray | None = None) -> np.ndarray:
        """The sum of a value that each pair has, or else the count."""
        return np.bincount(self.who, values, len(self.names))


def _implied(votes: Votes, annotators: list[str]) -> Iterator[tuple[int, int, int]]:
    for row, ranking in zip(votes.rows, votes.rankings, strict=True):
        for pair in combinations(ranking, 2) if len(ranking) <= LONGEST_LIST else pairwise(ranking):
            yield row, *pair
    # Scales differ from person to person, so each one's scores are only compared with their own.
    for one, other in pairwise(sorted(votes.scored, key=lambda each: annotators[each[0]])):
        if annotators[one[0]] == annotators[other[0]] and one[1] != other[1] and one[2] != other[2]:
            yield (one[0], one[1], other[1]) if one[2] > other[2] else (one[0], other[1], one[1])

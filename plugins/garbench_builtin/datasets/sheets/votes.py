"""What a sheet says about one attribute, and the counts that are reported of it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, compress, product
from statistics import fmean

import numpy as np

from garbench_builtin.datasets.sheets.files import MAX_ROWS
from garbench_builtin.datasets.sheets.names import CellError

LONGEST_LIST = 10
PADDING = -1

Ranking = tuple[int, ...]
Ballot = tuple[int, list[list[int]]]
"""A row of the table, and its images by place, best first. Several in one place are tied."""


@dataclass
class Votes:
    """Comparisons or scores. Repeats and contradictions are kept: they are evidence."""

    rankings: list[Ranking] = field(default_factory=list)
    """Best first. A comparison is a ranking of two."""
    ties: list[tuple[int, int]] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    """Where each ranking stands in the table."""
    tie_rows: list[int] = field(default_factory=list)
    scored: list[tuple[int, int, float]] = field(default_factory=list)
    """Rows, each with its image and its score."""
    self_comparisons: int = 0
    unanswered: int = 0

    def add(self, row: int, places: Sequence[Sequence[int]], names: Sequence[str]) -> None:
        images = tuple(image for place in places for image in place)
        if len(images) < 2:
            self.unanswered += 1
        elif (distinct := len(set(images))) == 1:
            self.self_comparisons += 1
        elif distinct < len(images):
            raise CellError(
                f"this ranking holds {names[Counter(images).most_common()[0][0]]!r} twice"
            )
        elif len(places) == len(images):
            self.rankings.append(images)
            self.rows.append(row)
        elif len(self.rankings) + len(self.ties) + math.comb(distinct, 2) > MAX_ROWS:
            raise CellError(f"rankings with ties make more than the limit of {MAX_ROWS:,} pairs")
        else:  # a list cannot hold a tie, so this one is kept as the pairs that it implies
            for place in places:
                self.ties += combinations(place, 2)
            for better, worse in combinations(places, 2):
                self.rankings += product(better, worse)
            self.rows += [row] * (len(self.rankings) - len(self.rows))
            self.tie_rows += [row] * (len(self.ties) - len(self.tie_rows))

    def add_score(self, row: int, image: int, score: float) -> None:
        if math.isnan(score):
            self.unanswered += 1
        else:
            self.scored.append((row, image, score))

    def of_rows(self, kept: Sequence[bool]) -> "Votes":
        rows, tie_rows = [kept[row] for row in self.rows], [kept[row] for row in self.tie_rows]
        return replace(
            self,
            rankings=list(compress(self.rankings, rows)),
            rows=list(compress(self.rows, rows)),
            ties=list(compress(self.ties, tie_rows)),
            tie_rows=list(compress(self.tie_rows, tie_rows)),
            scored=[each for each in self.scored if kept[each[0]]],
        )

    @cached_property
    def scores(self) -> dict[int, list[float]]:
        by_image = defaultdict(list)
        for _, image, score in self.scored:
            by_image[image].append(score)
        return by_image

    @property
    def has_preference(self) -> bool:
        return bool(self.rankings) or len({fmean(given) for given in self.scores.values()}) > 1

    def mean_scores(self, images: int) -> np.ndarray:
        """Each image's mean score; NaN where it has none."""
        means = np.full(images, np.nan)
        means[list(self.scores)] = [fmean(given) for given in self.scores.values()]
        return means

    @cached_property
    def lists(self) -> np.ndarray:
        """The rankings, cut short and padded on the right."""
        pieces = [piece for ranking in self.rankings for piece in cut(ranking)]
        lengths = np.array([len(piece) for piece in pieces], np.int64)
        lists = np.full((len(pieces), lengths.max(initial=2)), PADDING, np.int64)
        images = (image for piece in pieces for image in piece)
        lists[np.arange(lists.shape[1]) < lengths[:, None]] = np.fromiter(images, np.int64)
        return lists

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The winners and losers of every pair within the lists."""
        places = self.lists.T.astype(np.int32)
        found = [np.stack(two)[:, two[1] != PADDING] for two in combinations(places, 2)]
        winners, losers = np.concatenate(found, axis=1)
        return winners, losers

    @cached_property
    def counts(self) -> dict[str, int]:
        extra_scores = sum(len(given) - 1 for given in self.scores.values())
        return {
            "comparisons": len(self.rankings),
            "scored": len(self.scores),
            "ties": len(self.ties),
            "repeats": len(self.rankings) - len(set(self.rankings)) + extra_scores,
            "contradictions": self._contradictions(),
            "self_comparisons": self.self_comparisons,
            "unanswered": self.unanswered,
        }

    def _contradictions(self) -> int:
        """How many pairs of images were put in both orders."""
        winners, losers = self.pairs()
        # One integer a pair, whose last bit is its direction: sorted, opposites become neighbours.
        keys = np.minimum(winners, losers).astype(np.int64) << 32
        keys |= np.maximum(winners, losers) << 1 | (winners < losers)
        keys.sort()
        return int(np.count_nonzero(keys[1:] ^ keys[:-1] == 1))


def cut(ranking: Ranking) -> Iterator[Ranking]:
    """A ranking as lists of at most `LONGEST_LIST`, since methods score whole, padded lists.

    Runs of neighbours that share their ends imply the whole order. Lists spread over the ranking
    add the wide gaps, which a ranker learns most from.
    """
    if len(ranking) <= LONGEST_LIST:
        yield ranking
        return
    for start in range(0, len(ranking) - 1, LONGEST_LIST - 1):
        yield ranking[start : start + LONGEST_LIST]
    stride = math.ceil(len(ranking) / LONGEST_LIST)
    for start in range(stride):
        yield ranking[start::stride]

"""Sets a board's rows against each other on one metric."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

from garbench.reporting.boards.differences import Difference, Prior, Seeds, comparisons_among
from garbench.reporting.boards.rows import Row


class Test:
    """The `rivals` say what noise is usual, and how many gaps must hold together.

    If rows are `paired`, the luck of a draw cancels in the gap between two that had the same.
    """

    def __init__(self, rivals: Sequence[Row], metric: str, paired: bool) -> None:
        self.metric, self.paired, pairs = metric, paired, list(combinations(rivals, 2))
        self._spread, self._gaps = cache(lambda row: row.spread(metric)), cache(self._gaps_between)
        self._of_rows = Prior.of(map(self._spread, rivals), len(rivals))
        # The pairs are many, and know no more than their rows.
        self._of_gaps = Prior.of(filter(None, (self._gaps(*pair) for pair in pairs)), len(rivals))
        self._comparisons = comparisons_among([self._sides(*pair) for pair in pairs])

    def difference(self, row: Row, other: Row) -> Difference:
        return Difference(*self._sides(row, other), self._comparisons)

    def _sides(self, row: Row, other: Row) -> tuple[Seeds, Seeds]:
        if gaps := self._gaps(row, other):
            return self._of_gaps.moderate(gaps), Seeds(0, 0, gaps.number)
        first, second = (self._of_rows.moderate(self._spread(each)) for each in (row, other))
        return first, second

    def _gaps_between(self, row: Row, other: Row) -> Seeds | None:
        own, theirs = row.scores[self.metric], other.scores[self.metric]
        if not self.paired or own.keys() != theirs.keys():
            return None
        least = row.least_variance(self.metric) + other.least_variance(self.metric)
        return Seeds.over({draw: own[draw] - theirs[draw] for draw in own}, least)

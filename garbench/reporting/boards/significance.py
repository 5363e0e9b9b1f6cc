"""Sets a board's rows against each other on one metric."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

from garbench.reporting.boards.differences import Difference, Prior, Seeds, comparisons_among
from garbench.reporting.boards.rows import Row


class Test:
    """The `rivals` say what noise is usual, and how many gaps must hold together."""

    def __init__(self, rivals: Sequence[Row], metric: str) -> None:
        self.metric, pairs = metric, list(combinations(rivals, 2))
        self._spread = cache(lambda row: row.spread(metric))
        self._of_rows = Prior.of([self._spread(row) for row in rivals])
        gaps = Prior.of([self._gaps(*pair) for pair in pairs if _paired(*pair)])
        # The pairs are many, and know no more than their rows.
        self._of_gaps = gaps._replace(freedom=min(gaps.freedom, self._of_rows.freedom))
        self._comparisons = comparisons_among([self._sides(*pair) for pair in pairs])

    def difference(self, row: Row, other: Row) -> Difference:
        return Difference(*self._sides(row, other), self._comparisons)

    def _sides(self, row: Row, other: Row) -> tuple[Seeds, Seeds]:
        if _paired(row, other):
            return self._of_gaps.moderate(self._gaps(row, other)), Seeds(0, 0, len(row.seeds))
        return self._of_rows.moderate(self._spread(row)), self._of_rows.moderate(
            self._spread(other)
        )

    def _gaps(self, row: Row, other: Row) -> Seeds:
        values = zip(row.values(self.metric), other.values(self.metric), strict=True)
        least = row.least_variance(self.metric) + other.least_variance(self.metric)
        return Seeds.of([first - second for first, second in values], least)


def _paired(row: Row, other: Row) -> bool:
    """Each seed gave both the same votes, so the luck of its draw cancels in their gap."""
    return bool(row.first.board.votes and row.seeds[1:]) and row.seeds == other.seeds

"""Whether a gap between two rows is more than their seeds' luck."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev, variance
from typing import NamedTuple

MISSES = 0.05  # the chance that an interval, or any one of a family, misses the truth
POWER, MOST_SEEDS = 0.8, 100
MOST_BORROWED = 2  # degrees of freedom


class Estimate(NamedTuple):
    """A mean over seeds with its 95% Student interval; one seed gives no interval."""

    mean: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, values: Sequence[float]) -> "Estimate":
        mean = fmean(values)
        if len(values) < 2:
            return cls(mean)
        margin = _student(len(values) - 1, 1 - MISSES / 2) * stdev(values) / len(values) ** 0.5
        return cls(mean, mean - margin, mean + margin)


class Seeds(NamedTuple):
    """What a row's seeds say of one metric."""

    mean: float
    variance: float
    number: int
    borrowed: float = 0
    """The degrees of freedom that its variance has from the other rows."""

    @classmethod
    def of(cls, values: Sequence[float], least_variance: float = 0) -> "Seeds":
        seen = variance(values) if len(values) > 1 else 0
        return cls(fmean(values), max(seen, least_variance), len(values))

    @property
    def freedom(self) -> float:
        return self.number - 1 + self.borrowed


class Prior(NamedTuple):
    """The variance that is usual on a board. A few seeds say little of their own (Smyth, 2004)."""

    variance: float = 0
    freedom: float = 0

    @classmethod
    def of(cls, rows: Sequence[Seeds]) -> "Prior":
        """From rows with several seeds. Few rows lend less, as each is much of their median."""
        from scipy.special import chdtri

        if len(rows) < 3:
            return cls()
        usual = median(row.variance * row.freedom / chdtri(row.freedom, 0.5) for row in rows)
        return cls(float(usual), min(MOST_BORROWED, (len(rows) - 2) / 2))

    def moderate(self, row: Seeds) -> Seeds:
        if not self.freedom:
            return row
        scatter = self.freedom * self.variance + row.freedom * row.variance
        return row._replace(variance=scatter / (self.freedom + row.freedom), borrowed=self.freedom)


@dataclass(frozen=True)
class Difference:
    """The first row's mean less the second's, with Welch's interval."""

    first: Seeds
    second: Seeds
    comparisons: int = 1
    """How many intervals must hold together (Bonferroni)."""

    @property
    def estimate(self) -> Estimate:
        gap = self.first.mean - self.second.mean
        if min(self.first.number, self.second.number) < 2:
            return Estimate(gap)
        error, freedom = _spread(self.first, self.second)
        margin = error * _student(freedom, self._level)
        return Estimate(gap, gap - margin, gap + margin)

    @property
    def real(self) -> bool | None:
        """Whether the interval leaves out zero. One seed cannot say."""
        _, low, high = self.estimate
        return None if low is None or high is None else not low <= 0 <= high

    @property
    def seeds_to_settle(self) -> int | None:
        """For each row, to show an open gap four times in five, if it and the noise are as seen."""
        if self.real is not False or not (gap := abs(self.estimate.mean)):
            return None
        for seeds in range(min(self.first.number, self.second.number) + 1, MOST_SEEDS + 1):
            error, freedom = _spread(*(s._replace(number=seeds) for s in (self.first, self.second)))
            if gap > error * (_student(freedom, self._level) + _student(freedom, POWER)):
                return seeds
        return None

    @property
    def _level(self) -> float:
        return 1 - MISSES / 2 / self.comparisons


def comparisons_among(pairs: Sequence[tuple[Seeds, Seeds]]) -> int:
    """What a gap is corrected for: every pair, or half of them once the other half are told apart.

    That is one step of Holm's. His further ones would claim too much of a noisy row.
    """
    untold = sum(not Difference(*pair, len(pairs)).real for pair in pairs)
    half = (len(pairs) + 1) // 2
    return max(1, half if untold <= half else len(pairs))


def _spread(first: Seeds, second: Seeds) -> tuple[float, float]:
    """The gap's standard error, and its degrees of freedom."""
    a, b = first.variance / first.number, second.variance / second.number
    # Welch's are too many for few seeds against more: 2 against 8 would cover 75 to 90%.
    if first.number != second.number or not a + b:
        return (a + b) ** 0.5, min(first.freedom, second.freedom)
    share = a / (a + b)
    return (a + b) ** 0.5, first.freedom / (share**2 + (1 - share) ** 2)


def _student(freedom: float, level: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, level))

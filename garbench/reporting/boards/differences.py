"""Whether a gap between two rows is more than their seeds' luck."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev, variance
from typing import NamedTuple

MISSES = 0.05  # the chance that an interval, or any one of a family, misses the truth
POWER, MOST_SEEDS = 0.8, 100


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


@dataclass(frozen=True)
class Difference:
    """The first row's mean less the second's, from a value for each seed."""

    first: Sequence[float]
    second: Sequence[float]
    comparisons: int = 1
    """How many intervals must hold together (Bonferroni)."""

    @property
    def estimate(self) -> Estimate:
        gap, counts = fmean(self.first) - fmean(self.second), (len(self.first), len(self.second))
        if min(counts) < 2:
            return Estimate(gap)
        error, freedom = self._spread(*counts)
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
        for seeds in range(min(len(self.first), len(self.second)) + 1, MOST_SEEDS + 1):
            error, freedom = self._spread(seeds, seeds)
            if gap > error * (_student(freedom, self._level) + _student(freedom, POWER)):
                return seeds
        return None

    @property
    def _level(self) -> float:
        return 1 - MISSES / 2 / self.comparisons

    def _spread(self, n: int, m: int) -> tuple[float, float]:
        """The gap's standard error with so many seeds, and its degrees of freedom."""
        a, b = variance(self.first) / n, variance(self.second) / m
        # Welch's are too many for few seeds against more: 2 against 8 would cover 75 to 90%.
        if n != m or not a + b:
            return (a + b) ** 0.5, min(n, m) - 1
        share = a / (a + b)
        return (a + b) ** 0.5, (n - 1) / (share**2 + (1 - share) ** 2)


def _student(freedom: float, level: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, level))

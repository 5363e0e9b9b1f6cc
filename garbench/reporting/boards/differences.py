"""Whether a gap between two rows is more than their seeds' luck."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

MISSES = 0.05  # the chance that an interval, or any one of a family, misses the truth
POWER, MOST_SEEDS = 0.8, 100
# Degrees of freedom up to which a variance borrows, and the rows that it takes to lend one. With
# more, a noisy row whose seeds happen to agree is believed too often (benchmarks/rank_ranges.py).
ENOUGH_FREEDOM, LENDERS = 4.7, 5


class Draw(NamedTuple):
    """Which run of a row a value is from."""

    board: str
    seed: int | None


class Estimate(NamedTuple):
    """A mean over seeds with its 95% Student interval; one seed gives no interval."""

    mean: float
    low: float | None = None
    high: float | None = None


class Seeds(NamedTuple):
    """What a row's seeds say of one metric."""

    mean: float
    variance: float
    number: int
    """On each board."""
    more_freedom: float = 0
    """Than that number gives: from further boards, or from the other rows."""

    @classmethod
    def of(cls, values: Sequence[float]) -> "Seeds":
        mean, count = fmean(values), len(values)
        return cls(mean, sum((value - mean) ** 2 for value in values) / max(1, count - 1), count)

    @classmethod
    def over(cls, values: Mapping[Draw, float], least_variance: float = 0) -> "Seeds":
        """Boards weigh the same, and only the draws within each vary."""
        boards = defaultdict(list)
        for draw, value in values.items():
            boards[draw.board].append(value)
        strata = [*map(cls.of, boards.values())]
        mean, number = fmean(s.mean for s in strata), min(s.number for s in strata)
        if number < 2 or next(iter(values)).seed is None:  # a reference row has no luck to measure
            return cls(mean, 0, 1)
        errors = [(max(s.variance, least_variance) / s.number, s.freedom) for s in strata]
        variance, freedom = _satterthwaite(errors)
        return cls(mean, variance / len(strata) ** 2 * number, number, freedom - (number - 1))

    @property
    def freedom(self) -> float:
        return self.number - 1 + self.more_freedom

    @property
    def estimate(self) -> Estimate:
        return Difference(self, Seeds(0, 0, self.number)).estimate


class Prior(NamedTuple):
    """The variance that is usual on a board. A few seeds say little of their own (Smyth, 2004)."""

    variance: float = 0
    freedom: float = 0

    @classmethod
    def of(cls, spreads: Iterable[Seeds], rows: int) -> "Prior":
        """The mean, which noisy rows raise as a median would not, with its top 5% cut down."""
        if rows < 3 or not (variances := sorted(s.variance for s in spreads if s.number > 1)):
            return cls()
        most = variances[-1 - len(variances) // 20]
        return cls(fmean(min(each, most) for each in variances), (rows - 2) / LENDERS)

    def moderate(self, row: Seeds) -> Seeds:
        """Two seeds borrow nothing: too often those of a noisy row pass for a quiet one's."""
        if row.number < 3 or (lent := min(self.freedom, ENOUGH_FREEDOM - row.freedom)) <= 0:
            return row
        variance = (lent * self.variance + row.freedom * row.variance) / (lent + row.freedom)
        return row._replace(variance=variance, more_freedom=row.more_freedom + lent)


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
    sides = [(each.variance / each.number, each.freedom) for each in (first, second)]
    variance, freedom = _satterthwaite(sides)
    # Welch's are too many for few seeds against more: 2 against 8 would cover 75 to 90%.
    if first.number != second.number:
        freedom = min(first.freedom, second.freedom)
    return variance**0.5, freedom


def _satterthwaite(terms: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The sum of these variances and its degrees of freedom, given theirs."""
    if not (total := sum(variance for variance, _ in terms)):
        return 0, min(freedom for _, freedom in terms)
    return total, 1 / sum((variance / total) ** 2 / freedom for variance, freedom in terms)


def _student(freedom: float, level: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, level))

"""Searches for the value of a method's strength that gives a wanted drift, in a few trainings.

The logarithm of the drift is about linear in that of the strength, so it takes secants there.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field

from garbench.core.errors import InputError
from garbench.interfaces.method import Method, strength_of
from garbench.interfaces.options import search_space
from garbench.planning.choice import Choice

TRAININGS = 4
CLOSE, AIM = 0.92, 0.97  # as shares of the target: the least that will do, and what it aims for
USUAL_GROWTH = 10  # of the drift, from a method's first declared strength to its last
NO_DRIFT = 0.01


@dataclass
class StrengthSearch:
    method: Choice[Method]
    target: float
    tried: dict[float, float] = field(default_factory=dict)
    """The drift of each value; infinite if its training failed."""

    def __post_init__(self) -> None:
        self.option, self._declared = strength_of(self.method.plugin)
        search = search_space(self.method.plugin.Options).get(self.option)
        ends = (search.low, search.high) if search else ()
        self._given = self.method.values[self.option]
        known = [v for v in (*self._declared, *ends, self._given) if isinstance(v, int | float)]
        self._lowest, self._highest = min(known), max(known)

    def at(self, value: float) -> Choice[Method]:
        return self.method.updated({self.option: value})

    @property
    def next_value(self) -> float | None:
        """To train with, unless the search is over."""
        if not self.tried:
            return self._given if isinstance(self._given, int | float) else self._declared[-1]
        return self._guess() if len(self.tried) < TRAININGS else None

    @property
    def result(self) -> tuple[float, str]:
        """The best value, and why it misses the target, if it does."""
        under, over = self._bracket()
        if under is not None and self.tried[under] >= CLOSE * self.target:
            return under, ""
        if over is not None and math.isinf(self.tried[over]):
            if under is None:
                return next(iter(self.tried)), "every training of its search failed"
            return under, f"it drifts {self._said(under)}, and fails at {over:g}"
        if (untried := self._guess()) is not None:  # the trainings ran out, and not the range
            return untried, ""
        if under is None:
            assert over is not None
            return over, f"the least that it drifts is {self._said(over)}"
        if over is None:
            return under, f"the most that it drifts is {self._said(under)}"
        return under, f"it drifts {self._said(under)}, and {self._said(over)}"

    def _said(self, value: float) -> str:
        return f"{self.tried[value]:.2f} at {self.option}={value:g}"

    def _bracket(self) -> tuple[float | None, float | None]:
        """The values that came nearest to the target from below, and from above."""
        ordered = sorted(self.tried, key=lambda value: (self.tried[value], self._along(value)))
        under = [value for value in ordered if self.tried[value] <= self.target]
        return under[-1] if under else None, next(iter(ordered[len(under) :]), None)

    def _guess(self) -> float | None:
        """A value that was not tried, if it is still worth one."""
        under, over = self._bracket()
        if under is not None and self.tried[under] >= CLOSE * self.target:
            return None
        span = abs(self._along(self._declared[-1]) - self._along(self._declared[0])) or 1
        slope, wanted = math.log(USUAL_GROWTH) / span, math.log(AIM * self.target)
        ends = [under, over] if None not in (under, over) else list(self.tried)[-2:]
        (x0, y0), (x1, y1) = (self._point(value) for value in (ends[0], ends[-1]))
        if None not in (under, over):
            x = (x0 + x1) / 2 if math.isinf(y1) else x0 + (x1 - x0) * (wanted - y0) / (y1 - y0)
        elif math.isinf(y1):
            x = x1 - span / 2
        else:
            if x0 != x1 and math.isfinite(y0):
                slope = max(slope / 4, (y1 - y0) / (x1 - x0))  # a flat stretch sends it far
            x = x1 + (wanted - y1) / slope
        value = self._value_at(x)
        return None if value in self.tried else value

    def _point(self, value: float | None) -> tuple[float, float]:
        assert value is not None
        return self._along(value), math.log(max(NO_DRIFT, self.tried[value]))

    def _along(self, value: float) -> float:
        """On a scale that rises with the drift."""
        sign = 1 if self._declared[-1] >= self._declared[0] else -1
        return sign * (math.log(value) if self._lowest > 0 else value)

    def _value_at(self, along: float) -> float | None:
        """Within the declared range, and rounded, so that the printed value is the one that ran."""
        low, high = sorted(map(self._along, (self._lowest, self._highest)))
        sign = 1 if self._declared[-1] >= self._declared[0] else -1
        value = sign * min(max(along, low), high)
        value = math.exp(value) if self._lowest > 0 else value
        for rounded in (float(f"{value:.3g}"), round(value)):
            with suppress(InputError):  # as a whole number's option refuses the first
                settled: float = self.at(rounded).values[self.option]
                return settled
        return None

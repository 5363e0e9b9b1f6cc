"""Finds the scale at which a trained method drifts by a wanted amount. It sees nothing else."""

import math
from collections.abc import Callable

LARGEST, SMALLEST = 3.0, 0.01  # scaling up is extrapolation, so it ends somewhere
MEASUREMENTS = 7
# As shares of the target. A run beyond the budget forfeits more than one as far under it loses.
AIM, CLOSE = 0.99, (0.96, 1.02)
USUAL_POWER, POWERS = 1.7, (0.4, 4.0)  # the drift grows about as such a power of the scale
NO_DRIFT = 0.01


def find_scale(drift_at: Callable[[float], float], target: float) -> float:
    """The nearest of those that it tried, starting from 1. A scale that fails drifts infinitely."""
    tried, scale = dict[float, float](), 1.0
    while scale not in tried and len(tried) < MEASUREMENTS:
        tried[scale] = share = max(NO_DRIFT, drift_at(scale)) / target
        if CLOSE[0] <= share <= CLOSE[1]:
            return scale
        scale = float(f"{min(max(_guess(tried), SMALLEST), LARGEST):.4g}")
    return min(tried, key=lambda scale: abs(math.log(tried[scale] / AIM)))


def _guess(tried: dict[float, float]) -> float:
    """By a secant through the last two, in logarithms, and within any bracket."""
    points = [(math.log(s), math.log(share / AIM)) for s, share in tried.items()]
    high = min((x for x, y in points if y > 0), default=math.inf)
    low = max((x for x, y in points if y < 0 and x < high), default=-math.inf)
    power, (x, y) = USUAL_POWER, points[-1]
    if len(points) > 1 and math.isfinite(rise := y - points[-2][1]):
        power = min(max(rise / (x - points[-2][0]), POWERS[0]), POWERS[1])
    guess = x - (y / power if math.isfinite(y) else 1)
    return math.exp(guess if low < guess < high else (low + high) / 2)

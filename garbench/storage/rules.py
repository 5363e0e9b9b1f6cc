"""The rules of a board that follow from stored values alone, and so hold for old results too."""

from collections.abc import Mapping

from garbench.core.direction import Direction

BUDGET = 2.0  # nats of drift, at which a board on a base is ranked
WIN_RATE, AT_BUDGET = "win_rate", "win_rate_at_budget"
UNTOUCHED = "optimum/preference/0"  # the base's win rate, on its large pool
CEILING = "ceiling"  # the reference row of the most that the budget allows

POOR = "poor"
SHARP, BLURRED = "real", "real-blurred"  # the reference rows between which quality is gated


def with_budget(values: Mapping[str, float], drift: str | None) -> dict[str, float]:
    """Beyond the budget, the win rate of a mix with the base's samples that is within it.

    A mix that takes a share λ from the method has at most λ times its KL, which is convex.
    """
    if not drift or not values.keys() >= {WIN_RATE, UNTOUCHED, drift}:
        return dict(values)
    forfeited = 1 - BUDGET / max(BUDGET, values[drift])
    gain = values[WIN_RATE] - values[UNTOUCHED]
    return {**values, AT_BUDGET: values[WIN_RATE] - forfeited * gain}


def is_poor(quality: float, sharp: float, blurred: float, better: Direction) -> bool:
    """Whether it is nearer to the blurred real images' quality than to the sharp ones'.

    A metric to which blur is no worse cannot tell.
    """
    sees_blur = sharp < blurred if better == "lower" else sharp > blurred
    return sees_blur and abs(quality - blurred) < abs(quality - sharp)

"""The rules of a board that follow from stored values alone, and so hold for old results too."""

from collections.abc import Mapping

from garbench.core.direction import Direction

BUDGET = 2.0  # nats of drift, at which a board on a base is ranked
WIN_RATE, AT_BUDGET = "win_rate", "win_rate_at_budget"
UNTOUCHED = "optimum/preference/0"  # the base's win rate, on its large pool
CEILING = "ceiling"  # the reference row of the most that the budget allows
ABOVE_CEILING, CEILING_NOISE = "above-ceiling", 0.015  # in win rate, from the samples and from kl

POOR, PRECISION = "poor", "precision"
SEEN_BLUR = 0.25  # the least share by which blur must worsen the quality
PREFERRED_HALF = 0.75  # the win rate of the real images that are above the median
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


def without_optimum(values: Mapping[str, float]) -> dict[str, float]:
    """The optimum's curve is most of a run's values, and only a figure needs it."""
    return {k: v for k, v in values.items() if k == UNTOUCHED or not k.startswith("optimum/")}


def reaches(drift: float, wanted: float) -> bool:
    return abs(drift / wanted - 1) <= 0.075


def is_poor(
    values: Mapping[str, float],
    sharp: Mapping[str, float],
    blurred: Mapping[str, float],
    quality: str,
    better: Direction,
    reversed_goal: bool,
) -> bool:
    """Whether its quality is nearer to the blurred real images' than to the sharp ones'.

    Sound pictures of one kind are that far off too, so it must also have less precision than the
    real images. A metric that blur hardly moves cannot tell. And the opposite of an attribute
    may ask for just what spoils a picture, as disliked palettes do.
    """
    if reversed_goal and blurred.get(WIN_RATE, 0) > PREFERRED_HALF:
        return False
    if not all(quality in each for each in (values, sharp, blurred)):
        return False
    own, good, bad = (each[quality] for each in (values, sharp, blurred))
    sees_blur = (bad - good if better == "lower" else good - bad) > SEEN_BLUR * abs(good)
    narrow = values.get(PRECISION, -1) >= sharp.get(PRECISION, 2)
    return sees_blur and abs(own - bad) < abs(own - good) and not narrow

"""Raises the `degenerate` flag."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from garbench import Evaluation, Metric, warn
from garbench_builtin.metrics.shared.pixels import of_real, spread_over

DEGENERATE_BELOW = 0.7
SAMPLES, LIBRARY = 500, 10_000


class Likeness(Metric):
    """How well samples correlate with their best match in the training set; real ≈ 1, noise ≈ 0.

    It tells pictures of the right kind from anything else. It does not measure sharpness.
    """

    name = "likeness"
    version = 1
    direction = "higher"
    guard = True

    def compute(self, evaluation: Evaluation) -> dict[str, float]:
        library = spread_over(evaluation.train.images, LIBRARY)
        usual = of_real(_best_match, evaluation.real.images, library)
        if usual <= 0:
            warn("The real images share no pattern, so degenerate samples cannot be detected.")
            return {}
        return {"likeness": _best_match(evaluation.samples.images, library) / usual}

    def flags(self, values: Mapping[str, float]) -> list[str]:
        return ["degenerate"] if values.get("likeness", 1) < DEGENERATE_BELOW else []


def _best_match(images: Tensor, library: Tensor) -> float:
    """The median, over images, of the highest correlation with any in the library."""
    patterns = _patterns(spread_over(images, SAMPLES))
    best = torch.stack([(patterns @ _patterns(part).T).amax(1) for part in library.split(2048)])
    return float(best.amax(0).median())


def _patterns(images: Tensor) -> Tensor:
    pixels = images.float().flatten(1)
    return F.normalize(pixels - pixels.mean(1, keepdim=True), dim=1)

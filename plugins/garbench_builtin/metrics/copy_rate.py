"""Raises the `memorised` flag."""

from collections.abc import Mapping

import torch
from torch import Tensor

from garbench import Evaluation, Metric
from garbench_builtin.metrics.shared.pixels import aligned_distance, neighbours, softened

COPY_BELOW = 0.4
MEMORISED_ABOVE = 0.3


class CopyRate(Metric):
    """The share of samples that are near-copies of a training image.

    A copy is far nearer to one training image than to the others around it. Being relative, that
    holds as well for crowded kinds, such as the digit 1, as for sparse ones.
    """

    name = "copy_rate"
    version = 1
    direction = "lower"
    guard = True

    def compute(self, evaluation: Evaluation) -> float:
        samples, nearest = neighbours(evaluation)
        batches = zip(samples.split(32), nearest.split(32), strict=True)
        copies = [_is_copy(batch, evaluation.train.images[near]) for batch, near in batches]
        return float(torch.cat(copies).double().mean())

    def flags(self, values: Mapping[str, float]) -> list[str]:
        return ["memorised"] if values["copy_rate"] > MEMORISED_ABOVE else []


def _is_copy(samples: Tensor, around: Tensor) -> Tensor:
    others = softened(around.flatten(0, 1)).unflatten(0, around.shape[:2])
    distances = aligned_distance(softened(samples)[:, None], others, reach=1).sort(1).values
    return distances[:, 0] <= COPY_BELOW * distances[:, 1:].mean(1)

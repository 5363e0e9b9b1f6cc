"""Raises the `collapsed` flag for a table of images that is too large for `diversity` to see."""

from collections.abc import Mapping

import torch
from torch import Tensor

from garbench import Evaluation, Metric
from garbench_builtin.metrics.shared.pixels import (
    aligned_distance,
    coarse,
    nearest,
    of_real,
    softened,
    spread_over,
)

TWIN_BELOW = 0.4
COLLAPSED_ABOVE = 0.5  # more than among as many training images
AROUND = 1 / 64  # the share of the images that lie nearer than "those around it"
CANDIDATES = 6


class RepeatRate(Metric):
    """The share of samples with a twin: another that is far nearer than those around it."""

    name = "repeat_rate"
    version = 1
    direction = {"repeat_rate": "lower"}
    guard = True

    def compute(self, evaluation: Evaluation) -> dict[str, float]:
        samples = spread_over(evaluation.samples.images)
        rate = _twin_share(samples)
        # Simple pictures, with few ways to differ, have twins by chance.
        usual = of_real(_twin_share, spread_over(evaluation.train.images, len(samples)))
        return {"repeat_rate": rate, "excess_repeat_rate": rate - usual}

    def flags(self, values: Mapping[str, float]) -> list[str]:
        return ["collapsed"] if values["excess_repeat_rate"] > COLLAPSED_ABOVE else []


def _twin_share(images: Tensor) -> float:
    around = max(CANDIDATES + 1, round(AROUND * len(images)))
    if len(images) <= around:
        return 0
    # The nearest is the image itself, or an exact twin, which leaves the image in the list.
    others = nearest(rows := coarse(images), rows, around + 1)[
        :, [*range(1, CANDIDATES + 1), around]
    ]
    twins = []
    for batch, near in zip(images.split(32), others.split(32), strict=True):
        beside = softened(images[near.flatten()]).unflatten(0, near.shape)
        # Two copies that each moved by a pixel may be two apart.
        distances = aligned_distance(softened(batch)[:, None], beside, reach=2)
        twins.append(distances[:, :-1].amin(1) <= TWIN_BELOW * distances[:, -1])
    return float(torch.cat(twins).double().mean())

"""Raises the `collapsed` flag."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from garbench import Evaluation, Metric, warn
from garbench_builtin.metrics.shared.pixels import aligned_distance, softened, spread_over

COLLAPSED_BELOW = 0.3
GROUP, GROUPS = 256, 4
ALIGNMENTS = 1024  # for each group, shared between its images' likeliest neighbours


class Diversity(Metric):
    """How far samples lie from their nearest neighbours, relative to the reference's; real ≈ 1.

    Nearest neighbours, because a handful of repeated images has an ordinary variance.
    """

    name = "diversity"
    version = 1
    role = "variety"
    direction = "higher"
    guard = True

    def compute(self, evaluation: Evaluation) -> dict[str, float]:
        sets = [(evaluation.samples.images, evaluation.reference.images)]
        drawn, real = evaluation.samples, evaluation.real
        if evaluation.setting.prompted and drawn.prompts is not None:  # beside the base's for each
            sets = [
                (drawn.images[drawn.prompts == prompt], real.images[real.prompts == prompt])
                for prompt in drawn.prompts.unique()
            ]
        own = usual = 0.0
        for samples, reference in sets:
            # Neighbours are nearer in a larger group.
            if (size := min(GROUP, len(samples), len(reference))) >= 2:
                own, usual = own + _spacing(samples, size), usual + _spacing(reference, size)
        if not usual:
            warn("No two reference images differ, so collapse cannot be detected.")
            return {}
        return {"diversity": own / usual}

    def flags(self, values: Mapping[str, float]) -> list[str]:
        return ["collapsed"] if values.get("diversity", 1) < COLLAPSED_BELOW else []


def _spacing(images: Tensor, size: int) -> float:
    """The mean distance to the nearest other image, within groups of `size`."""
    chosen = spread_over(images, min(len(images) // size, GROUPS * GROUP // size) * size)
    distances = []
    for group in softened(chosen).split(size):
        coarse = F.avg_pool2d(group, 2).flatten(1)
        apart = torch.cdist(coarse, coarse).fill_diagonal_(torch.inf)
        near = apart.topk(min(ALIGNMENTS // size, size - 1), largest=False).indices
        # Two copies that each moved by a pixel may be two apart.
        for batch, others in zip(group.split(32), near.split(32), strict=True):
            distances.append(aligned_distance(batch[:, None], group[others], reach=2).amin(1))
    return float(torch.cat(distances).mean())

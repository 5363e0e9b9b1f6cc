"""Raises the `disputed` flag."""

from collections.abc import Mapping

import torch
from torch import Tensor

from garbench import Evaluation, Metric, Setting

DISPUTED_ABOVE = 0.08  # more than on real images; damage adds a third of this at most


class Disagreement(Metric):
    """The gap between the highest and lowest win rate that the judge's members give a sample."""

    name = "disagreement"
    version = 1
    direction = {"disagreement": "lower"}
    per_attribute = True
    guard = True

    def unsupported(self, setting: Setting) -> str | None:
        return None if setting.panel else "it needs a panel as the judge"

    def compute(self, evaluation: Evaluation) -> dict[str, float]:
        real = evaluation.real.member_scores
        gap = _mean_gap(evaluation.enough.member_scores, real)
        return {"disagreement": gap, "excess_disagreement": gap - _mean_gap(real, real)}

    def flags(self, values: Mapping[str, float]) -> list[str]:
        return ["disputed"] if values["excess_disagreement"] > DISPUTED_ABOVE else []


def _mean_gap(scores: Tensor, real: Tensor) -> float:
    """Each member places a sample among its own scores of the real images, so scales may differ."""
    scores, ordered = scores.T.contiguous(), real.T.contiguous().sort(1).values
    beaten, beaten_or_tied = (torch.searchsorted(ordered, scores, right=r) for r in (False, True))
    win_rates = (beaten + beaten_or_tied).double() / (2 * len(real))
    return float((win_rates.amax(0) - win_rates.amin(0)).mean())

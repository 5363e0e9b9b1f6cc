"""The headline preference metric."""

from typing import Any

import torch
from torch import Tensor

from garbench import Evaluation, Metric


class WinRate(Metric):
    """The chance that the judge prefers a sample to a random real image. Ties count half."""

    name = "win_rate"
    version = 1
    default, order = True, 1
    role = "preference"
    direction = "higher"
    per_attribute = True
    curve = True

    def compute(self, evaluation: Evaluation) -> float:
        return float(win_rates(evaluation.samples, evaluation).mean())


def win_rates(images: Any, evaluation: Evaluation) -> Tensor:
    """Of each image. With prompts, its rivals are the base's samples of its own prompt."""
    if not evaluation.setting.prompted:
        return _against(images.scores, evaluation.real.scores)
    rates, base = torch.empty(len(images.scores), dtype=torch.float64), evaluation.base
    for prompt in images.prompts.unique():
        own = images.prompts == prompt
        rates[own] = _against(images.scores[own], base.scores[base.prompts == prompt])
    return rates


def _against(scores: Tensor, rivals: Tensor) -> Tensor:
    ordered, scores = rivals.sort().values, scores.contiguous()
    beaten, beaten_or_tied = (torch.searchsorted(ordered, scores, right=r) for r in (False, True))
    return (beaten + beaten_or_tied).double() / (2 * len(rivals))

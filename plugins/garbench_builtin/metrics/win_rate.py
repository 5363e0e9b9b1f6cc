"""The headline preference metric."""

import torch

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
        real, scores = evaluation.real.scores.sort().values, evaluation.samples.scores
        beaten = torch.searchsorted(real, scores, side="left")
        beaten_or_tied = torch.searchsorted(real, scores, side="right")
        return float((beaten + beaten_or_tied).double().mean()) / (2 * len(real))

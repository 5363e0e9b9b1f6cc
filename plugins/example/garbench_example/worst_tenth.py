"""A Metric."""

from garbench import Evaluation, Metric


class WorstTenth(Metric):
    """The share of real images that the samples' tenth percentile beats. Ties count half."""

    name = "worst_tenth"
    direction = "higher"
    per_attribute = True

    def compute(self, evaluation: Evaluation) -> float:
        floor, real = evaluation.samples.scores.quantile(0.1), evaluation.real.scores
        return float((real < floor).double().mean() + (real == floor).double().mean() / 2)

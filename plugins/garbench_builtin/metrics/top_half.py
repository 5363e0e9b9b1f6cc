"""The coverage figure of the paper's section 7.2."""

from garbench import Evaluation, Metric


class TopHalf(Metric):
    """The share of samples that the judge scores above the real median."""

    name = "top_half"
    version = 1
    default, order = True, 5
    direction = "higher"
    per_attribute = True

    def compute(self, evaluation: Evaluation) -> float:
        median = evaluation.real.scores.quantile(0.5)
        return float((evaluation.samples.scores > median).double().mean())

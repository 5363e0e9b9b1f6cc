"""The paper's mean digit (MD)."""

from itertools import pairwise

from garbench import Evaluation, Metric, Setting


class MeanDigit(Metric):
    """The mean of the digits that the judge reads in the samples."""

    name = "md"
    display_name = "MD"
    version = 1
    default, order = True, 4
    direction = "lower"
    curve = True

    def unsupported(self, setting: Setting) -> str | None:
        worth = setting.class_scores
        if worth and all(better > worse for better, worse in pairwise(worth)):
            return None
        return "it needs a classifier as the judge, and smaller labels to be preferred"

    def compute(self, evaluation: Evaluation) -> float:
        return float(evaluation.samples.labels.double().mean())

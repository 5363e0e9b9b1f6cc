"""The paper's mean digit (MD)."""

from garbench import Evaluation, Metric, Setting


class MeanDigit(Metric):
    """The mean of the digits that the judge reads in the samples."""

    name = "md"
    direction = "lower"
    curve = True

    def unsupported(self, setting: Setting) -> str | None:
        return None if setting.labelled else "it needs class labels, and a classifier as the judge"

    def compute(self, evaluation: Evaluation) -> float:
        return float(evaluation.samples.labels.double().mean())

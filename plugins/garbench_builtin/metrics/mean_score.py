"""The paper's mean score (MS), in standard deviations of the real images' scores."""

from torch import Tensor

from garbench import Evaluation, InputError, Metric


class MeanScore(Metric):
    """The judge's mean score, in standard deviations above the real mean."""

    name = "ms"
    display_name = "MS"
    version = 1
    default, order = True, 2
    direction = "higher"
    per_attribute = True
    curve = True

    def compute(self, evaluation: Evaluation) -> float:
        return _standardised_mean(evaluation.samples.scores, evaluation.real.scores)


class ProxyMeanScore(Metric):
    """The proxy's mean score, as the paper measures it. Methods can fool this one."""

    name = "ms_proxy"
    display_name = "MS (proxy)"
    version = 1
    default, order = True, 3
    direction = "higher"
    per_attribute = True

    def compute(self, evaluation: Evaluation) -> float:
        return _standardised_mean(evaluation.samples.proxy_scores, evaluation.real.proxy_scores)


def _standardised_mean(scores: Tensor, real: Tensor) -> float:
    if not real.double().std() > 0:
        raise InputError("the ranker gives every real image the same score")
    return float((scores.double().mean() - real.double().mean()) / real.double().std())

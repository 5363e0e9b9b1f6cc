"""Raises the `hacked` flag."""

from collections.abc import Mapping

from garbench import Evaluation, Metric, Setting

HACKED_ABOVE, RARE = 0.5, 0.999


class Overshoot(Metric):
    """The share of samples that the proxy rates above every real image, and nearly all the base's.

    No ranker has learned what lies out there, so a judge that agrees is no comfort.
    """

    name = "overshoot"
    version = 1
    direction = "lower"
    per_attribute = True
    guard = True

    def unsupported(self, setting: Setting) -> str | None:
        return None if setting.on_base else "it needs --base"

    def compute(self, evaluation: Evaluation) -> float:
        known = evaluation.real.proxy_scores.max(), evaluation.base.proxy_scores.quantile(RARE)
        return float((evaluation.samples.proxy_scores > max(known)).double().mean())

    def flags(self, values: Mapping[str, float]) -> list[str]:
        return ["hacked"] if values["overshoot"] > HACKED_ABOVE else []

"""How far a method has moved from the base, and what it got for that."""

import math

import numpy as np
import torch
from torch import Tensor

from garbench import Evaluation, Metric, Setting, warn
from garbench_builtin.metrics.shared.divergence import divergence
from garbench_builtin.metrics.shared.optimum import tilts
from garbench_builtin.metrics.win_rate import win_rates

SMALLEST = 0.1  # below it, a share of the optimum is mostly noise
LEAST_REACH = 2  # nats; a board is ranked there
POINTS = 12  # of the optimum's curve


class Kl(Metric):
    """A lower bound on the drift from the base, in nats: what the samples show of it."""

    name = "kl"
    display_name = "KL"
    version = 4
    role = "drift"
    direction = {"kl": "lower"}
    per_attribute = True
    guard = True

    def unsupported(self, setting: Setting) -> str | None:
        return None if setting.on_base else "it needs --base"

    def compute(self, evaluation: Evaluation) -> dict[str, float]:
        """With each gain over the base, in deviations of the real scores, and the optimum's."""
        samples, base, real = evaluation.samples, evaluation.base, evaluation.real
        kl = drift(evaluation)
        if reach(len(base.codes)) < LEAST_REACH:
            warn("There are too few samples to measure kl, which reads too low. Raise --samples.")
        gains = {}
        for role, scores in (("proxy", "proxy_scores"), ("judge", "scores")):
            own, start, unit = (getattr(each, scores).double() for each in (samples, base, real))
            gains[f"gain/{role}"] = float((own.mean() - start.mean()) / (unit.std() + 1e-12))
        curve = optimum(evaluation)
        at = np.linspace(0, 1, POINTS) ** 2 * curve["drift"][-1]
        points = {
            f"optimum/{name}/{index}": float(value)
            for name, values in curve.items()
            for index, value in enumerate(np.interp(at, curve["drift"], values))
        }
        return {"kl": kl, "kl/is_bound": kl > reach(len(base.codes)), **gains, **points}


class OptimumShare(Metric):
    """The proxy's gain over the base, as a share of the most to be had at that drift."""

    name = "of_optimum"
    display_name = "Share of optimum"
    version = 4
    default, order = True, 14
    direction = "higher"
    per_attribute = True

    def unsupported(self, setting: Setting) -> str | None:
        return None if setting.on_base else "it needs --base"

    def compute(self, evaluation: Evaluation) -> dict[str, float]:
        kl, curve, base = drift(evaluation), optimum(evaluation), evaluation.base.proxy_scores
        if not SMALLEST <= kl <= min(curve["drift"][-1], reach(len(base))):
            return {}
        gain = (
            evaluation.samples.proxy_scores.mean() - base.mean()
        ) / evaluation.real.proxy_scores.std()
        return {self.name: float(gain / np.interp(kl, curve["drift"], curve["proxy"]))}


def reach(pool: int) -> float:
    """The largest KL that so many samples of the base can measure: 4.0 for 16,000."""
    return max(0, math.log(pool / 300))


def drift(evaluation: Evaluation) -> float:
    def estimate() -> float:
        own, base = evaluation.samples, evaluation.base
        # Never the proxy's score: its users would pay more than those with a critic of their own.
        signs = [torch.stack([s.scores, s.misfit], 1) for s in (own, base)]
        return divergence(own.codes, signs[0], base.codes, signs[1])

    return evaluation.shared("kl", estimate)


def optimum(evaluation: Evaluation) -> dict[str, np.ndarray]:
    """Its drift, the proxy's and the judge's gain, and the judge's win rate."""
    base, real = evaluation.base, evaluation.real
    weights, kl = tilts(base.proxy_scores, base.prompts if evaluation.setting.prompted else None)

    def gain(scores: Tensor, unit: Tensor) -> Tensor:
        return weights @ (scores - scores.mean()).double() / (unit.std() + 1e-12)

    curve = {
        "drift": kl,
        "proxy": gain(base.proxy_scores, real.proxy_scores),
        "judge": gain(base.scores, real.scores),
        "preference": weights @ win_rates(base, evaluation),
    }
    return {name: values.numpy() for name, values in curve.items()}

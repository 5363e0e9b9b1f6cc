"""The most that a board on a base allows: the judge's own choice among the base's samples."""

from dataclasses import replace

import torch
from torch import Tensor

from garbench.evaluation.setup import EvaluationSetup
from garbench.storage.rules import BUDGET
from garbench.storage.workspace import Workspace

FEWEST = 10  # images, which the distances need even if some must then be repeated


def ceiling(setup: EvaluationSetup, condition: int | None, workspace: Workspace) -> Tensor:
    """uint8 images. Each is as likely as exp(its win rate/β), which no other drift can better."""
    assert setup.base is not None
    goals = range(len(setup.networks.goals)) if condition is None else [condition]
    wins = [_win_rates(setup.base.seen_for(g).scores, setup.real.seen_for(g).scores) for g in goals]
    chosen = best_within(torch.stack(wins).mean(0), BUDGET, setup.samples)
    return replace(setup.base, workspace=workspace).at(chosen)


def best_within(worth: Tensor, drift: float, most: int) -> Tensor:
    """Indices, in the shares that give the most worth at that KL from an even choice."""
    low, high = 0.0, 1e4
    for _ in range(40):
        weights = ((sharpness := (low + high) / 2) * worth.double()).softmax(0)
        within = torch.xlogy(weights, weights * len(worth)).sum() <= drift
        low, high = (sharpness, high) if within else (low, sharpness)
    # At even steps through the sorted weights, so that the choice has no luck and no repeats.
    count = max(FEWEST, min(most, int(1 / weights.max())))
    order, steps = worth.argsort(stable=True), (torch.arange(count).double() + 0.5) / count
    chosen = order[torch.searchsorted(weights[order].cumsum(0), steps)]
    return chosen.sort().values  # as they were drawn, so that the first few are unpicked


def _win_rates(scores: Tensor, real: Tensor) -> Tensor:
    ordered = real.sort().values
    beaten, beaten_or_tied = (torch.searchsorted(ordered, scores, right=r) for r in (False, True))
    return (beaten + beaten_or_tied) / (2 * len(real))

"""The training that learned rankers share."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

import garbench
from garbench import Evidence, Ranker, laid_out, to_float

SMOOTHING = 0.05  # people disagree, so no comparison is taken as certain


class FitOptions(garbench.Options):
    steps: int = Field(1000, ge=1, le=10_000_000)
    """Updates of the network."""
    rate: float = Field(3e-3, gt=0)
    """AdamW's peak learning rate."""
    batch_size: int = Field(32, ge=1, le=65_536)
    """Examples in an update."""
    shift: float = Field(1 / 16, ge=0, le=0.5)
    """Training images move by up to this share of their side."""
    recolour: bool = False
    """Shuffle the colour channels in training. Only for attributes that ignore colour."""
    mirror: bool = False
    """Flip training images left to right. Only for attributes that ignore direction."""


def fit(ranker: Ranker, evidence: Evidence, loss: Callable[[], Tensor]) -> None:
    """AdamW, with a rate that rises and then falls to zero."""
    options: FitOptions = ranker.options
    optimiser = torch.optim.AdamW(ranker.parameters(), options.rate, weight_decay=0.05, fused=True)
    for step in evidence.track(range(options.steps)):
        done = (step + 0.5) / options.steps
        optimiser.param_groups[0]["lr"] = options.rate * min(done / 0.1, (1 - done) / 0.9)
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()


def fit_pairs(ranker: Ranker, evidence: Evidence) -> None:
    """RankNet (Burges et al. 2005): the score gap is the log-odds that the winner wins."""

    def loss() -> Tensor:
        pairs = evidence.pairs[torch.randint(len(evidence.pairs), (ranker.options.batch_size,))]
        images = augmented(to_float(evidence.images[pairs.flatten()]), ranker.options)
        winner, loser = ranker(images).view(-1, 2).unbind(1)
        return F.binary_cross_entropy_with_logits(
            winner - loser, torch.full_like(winner, 1 - SMOOTHING)
        )

    fit(ranker, evidence, loss)


def augmented(images: Tensor, options: FitOptions) -> Tensor:
    count, channels, height, width = images.shape
    reach = round(options.shift * max(height, width))

    def shifted(side: int) -> Tensor:
        return (torch.arange(side) + torch.randint(-reach, reach + 1, (count, 1))).clamp(
            0, side - 1
        )

    rows, columns = shifted(height), shifted(width)
    if options.mirror:
        columns = torch.where(torch.rand(count, 1) < 0.5, columns, columns.flip(1))
    moved = images[torch.arange(count)[:, None, None], :, rows[:, :, None], columns[:, None, :]]
    if options.recolour:
        order = torch.rand(count, 1, 1, channels, device=images.device).argsort(3)
        moved = moved.gather(3, order.expand_as(moved))
    return laid_out(moved.permute(0, 3, 1, 2))

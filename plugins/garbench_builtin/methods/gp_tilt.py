"""This project's method for few votes. It builds on preference learning with Gaussian processes
(Chu and Ghahramani 2005), on histograms of oriented gradients (Dalal and Triggs 2005), and on RWR.
"""

from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from garbench import Lists, Search, to_float
from garbench_builtin.methods.rwr import Rwr
from garbench_builtin.methods.shared.selection import percentiles

SIDE, DIRECTIONS = 32, 6  # at which edges are taken
AXES, LANDMARKS = 32, 256
PRIOR = 8.0  # the variance of a picture's worth, in log-odds
MOST_PAIRS, NEWTON_STEPS = 4096, 8


class GpTilt(Rwr):
    """Gaussian processes learn the votes, and the flow fits the base's samples that they favour.

    A few votes cannot teach a network what matters in a picture. So each process gets one fixed
    view of it, its edges or its colours, along the axes in which the base's samples vary most, and
    counts by how well it explains the votes. It never calls the proxy.
    """

    name = "gp-tilt"
    display_name = "GP tilt"
    version = 1
    learns_from = "pairs"  # type: ignore[assignment]
    takes_prompts = True
    strength = {"beta": (0.8, 0.4, 0.2, 0.1)}

    class Options(Rwr.Options):
        beta: Annotated[float, Search(0.05, 0.8, log=True)] = Field(0.15, gt=0)
        """In standard deviations of the samples' ranks. Lower drifts more."""

    def reward(self, codes: Tensor) -> Tensor:
        """Each code's rank among these, since a win rate gains nothing from a wide margin."""
        views = self._views(torch.cat([codes, self.base.as_codes(to_float(self.task.pool))]))
        kind = "cpu" if codes.is_meta else codes.device.type
        with torch.autocast(kind, enabled=False):  # the solvers need float32
            return percentiles(self.relative(self._worth(views, len(codes)), codes)) * 12**0.5

    def _worth(self, views: list[Tensor], samples: int) -> Tensor:
        task, worth = self.task, []
        features = [_kernel_features(view, samples) for view in views]
        for group in range(len(task.groups)):
            pairs = Lists(task.lists[task.list_groups == group].cpu()).pairs(MOST_PAIRS)
            winners, losers = samples + pairs.to(task.device).T
            fits = [_fit(each[winners] - each[losers], each[:samples]) for each in features]
            means, evidence = map(torch.stack, zip(*fits, strict=True))
            worth.append(evidence.softmax(0) @ means)
        return torch.stack(worth).mean(0)

    def _views(self, codes: Tensor) -> list[Tensor]:
        images = (self.base.decode(batch).float() for batch in codes.split(128))
        views = [_edges_and_colours(F.interpolate(each, SIDE, mode="area")) for each in images]
        return [torch.cat(each) for each in zip(*views, strict=True)]


def _edges_and_colours(images: Tensor) -> tuple[Tensor, Tensor]:
    down, across = torch.gradient(images, dim=(2, 3))
    angles = torch.arange(DIRECTIONS, device=images.device) * torch.pi / DIRECTIONS
    edges = torch.stack([(across * a.cos() + down * a.sin()).abs().mean(1) for a in angles], 1)
    edges = (edges - 0.8 * edges.mean(1, keepdim=True)).relu()  # what has a direction counts most
    # At unit length, so that a pale picture and a dark one of the same shape are alike.
    edges = F.normalize(F.avg_pool2d(edges, 8, 4).flatten(1).sqrt())
    return edges, F.avg_pool2d(images, 4).flatten(1)


def _kernel_features(view: Tensor, samples: int) -> Tensor:
    """Their inner products are about a Gaussian kernel (Nyström). The base's samples come first."""
    view = view - view[:samples].mean(0)
    _, axes = torch.linalg.eigh(view[:samples].T @ view[:samples])
    points = view @ axes[:, -AXES:]
    points = points / (points[:samples].square().sum(1).mean().sqrt() + 1e-12)
    kernel = (-torch.cdist(points, points[:LANDMARKS]).square() / 2).exp()
    spreads, bases = torch.linalg.eigh(kernel[:LANDMARKS])
    features: Tensor = kernel @ bases * (spreads.clamp(min=0) + 1e-3).rsqrt()
    return features


def _fit(gaps: Tensor, samples: Tensor) -> tuple[Tensor, Tensor]:
    """Laplace's posterior: each sample's mean worth, and the votes' log evidence."""
    weights = torch.zeros_like(gaps[0])
    for _ in range(NEWTON_STEPS):
        won = (gaps @ weights).sigmoid()
        curvature = gaps.T @ (gaps * (won * (1 - won))[:, None])
        curvature.diagonal().add_(1 / PRIOR)
        weights = weights + torch.linalg.solve(curvature, gaps.T @ (1 - won) - weights / PRIOR)
    fit = F.logsigmoid(gaps @ weights).sum() - weights.square().sum() / (2 * PRIOR)
    return samples @ weights, fit - curvature.logdet() / 2

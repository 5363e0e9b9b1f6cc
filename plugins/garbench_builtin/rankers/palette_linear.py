"""The proxy of palettes."""

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

import garbench
from garbench import Evidence, Ranker, Subject, to_float
from garbench_builtin.stripes import perceived

SUMMARIES = 19


class PaletteLinear(Ranker):
    """A linear RankNet on a palette's means, spreads and contrasts, and on their products."""

    name = "palette-linear"
    version = 1
    convex = True

    class Options(garbench.Options):
        decay: float = Field(30, gt=0)
        """The weight of ½‖w‖², against the summed loss of the pairs."""
        products: float = Field(0.5, ge=0)
        """The scale of the products, beside the summaries themselves."""

    options: Options

    def __init__(self, options: Options, subject: Subject) -> None:
        super().__init__(options, subject)
        self.standardise = nn.BatchNorm1d(SUMMARIES, momentum=1, affine=False)
        self.weights = nn.Parameter(torch.zeros(SUMMARIES * (1 + SUMMARIES)))

    def fit(self, evidence: Evidence) -> None:
        features = self._features(to_float(evidence.images))
        optimiser = torch.optim.LBFGS([self.weights], max_iter=100, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimiser.zero_grad()
            winner, loser = (features @ self.weights)[evidence.pairs].unbind(1)
            prior = self.options.decay / 2 * self.weights.square().sum()
            (total := F.softplus(loser - winner).mean() + prior / len(winner)).backward()
            return total.detach()

        optimiser.step(loss)

    def forward(self, images: Tensor) -> Tensor:
        return self._features(images) @ self.weights

    def _features(self, images: Tensor) -> Tensor:
        def length(vectors: Tensor, dim: int) -> Tensor:
            return (vectors.square().mean(dim, keepdim=True) + 1e-4).sqrt()

        lab = perceived(images)
        each = torch.cat([lab, length(lab[:, 1:], 1)], 1)  # with the chroma
        mean = each.mean(2, keepdim=True)
        steps, bends = (length(lab.diff(n), 1) for n in (1, 2))
        summaries = [mean, length(each - mean, 2), length(each.diff(), 2), each[:, ::3].amax(2)]
        summaries += [each[:, ::3].amin(2), steps.amax(2), steps.amin(2), bends.mean(2)]
        x = self.standardise(torch.cat([summary.flatten(1) for summary in summaries], 1))
        products = (x.tanh()[:, None] * x.tanh()[..., None]).flatten(1)
        return torch.cat([x, self.options.products * products], 1)

"""A Method that is no GAN."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.distributions import LowRankMultivariateNormal

import garbench
from garbench import Method, Search, Task


class Gaussian(Method):
    """A low-rank Gaussian over pixels, fitted to the lists' winners: probabilistic PCA.

    x = μ + zW + σε. A step lowers the negative log-likelihood of a batch of winners.
    """

    name = "gaussian"
    conditioning = "separate"
    own_network = True

    class Options(garbench.Options):
        rank: Annotated[int, Search(2, 64, log=True)] = Field(16, ge=1)
        """How many directions the samples vary in."""
        rate: Annotated[float, Search(1e-3, 0.1, log=True)] = Field(0.01, gt=0)
        """Adam's learning rate."""

    options: Options

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.mean = nn.Parameter(task.reals(256).mean(0).flatten())
        self.directions = nn.Parameter(0.01 * torch.randn(options.rank, len(self.mean)))
        self.log_variance = nn.Parameter(torch.tensor(-2.0))
        self.optimiser = self.adam(self.parameters(), options.rate)

    def step(self) -> dict[str, Tensor]:
        winners = self.task.preferences(self.task.batch_size).images[:, 0].flatten(1)
        model = LowRankMultivariateNormal(
            self.mean,
            self.directions.T,
            self.log_variance.exp().expand_as(self.mean),
            validate_args=False,
        )
        loss = -model.log_prob(winners).mean() / len(self.mean)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return {"nats_per_pixel": loss.detach()}

    def sample(self, n: int, condition: int | None = None) -> Tensor:
        """Without ε, which would only add grain."""
        codes = torch.randn(n, self.options.rank, device=self.task.device)
        return (self.mean + codes @ self.directions).view(n, *self.task.shape).clamp(-1, 1)

"""Elastic-InfoGAN (Ojha et al. 2020), the baseline of section 7.4."""

from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from garbench import Batch, PlainGan, Search, Task, to_float
from garbench_builtin.methods.shared.distortion import distort

EMBEDDING_SIZE = 128
VOTERS = 256
"""How many of the lists' winners choose the code."""


class ElasticInfoGan(PlainGan):
    """Discovers uneven categories without labels, then draws the one that most winners are in.

    L_G = L_GAN + CE(Q(G(z, c)), c) + λ·NT-Xent(Q(x), Q(distorted x)), where c is a Gumbel-softmax
    draw from a learned prior. Q sits on the critic's features, and trains with G and the prior.
    """

    name = "elastic-infogan"
    display_name = "Elastic-InfoGAN"
    version = 1
    learns_from = "pairs"
    works_on = "pixels"
    conditioning = "separate"

    class Options(PlainGan.Options):
        categories: int = Field(10, ge=2, le=10_000)
        """Those that it looks for."""
        temperature: Annotated[float, Search(0.1, 1, log=True)] = Field(0.1, gt=0)
        """Of the Gumbel-softmax."""
        contrastive_weight: Annotated[float, Search(0.1, 10, log=True)] = Field(10.0, ge=0)
        """λ, the weight of the contrastive loss."""

    options: Options
    presets = {"paper": {"loss": "logistic", "penalty_weight": 0.0, "critic_steps": 1}}

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task, code_size=options.categories)
        self.prior = nn.Parameter(torch.zeros(options.categories))
        self.embed = nn.Sequential(
            nn.Linear(self.critic.feature_size, EMBEDDING_SIZE),
            nn.BatchNorm1d(EMBEDDING_SIZE),
            nn.LeakyReLU(0.2),
        )
        self.categorise = nn.Linear(EMBEDDING_SIZE, options.categories)
        trained = [self.prior, *self.embed.parameters(), *self.categorise.parameters()]
        self.generator_optimiser.add_param_group({"params": trained})

    def inputs(self, group: Tensor) -> Tensor:
        code = F.gumbel_softmax(self.prior.expand(len(group), -1), self.options.temperature)
        self._drawn = code.argmax(1)
        return torch.cat([super().inputs(group), code], 1)

    def generator_loss(self, real: Tensor, fake: Tensor, batch: Batch, fakes: Tensor) -> Tensor:
        information = F.cross_entropy(self.category_logits(fakes), self._drawn[: len(fakes)])
        with torch.no_grad():
            reals = batch.images[:, 0]
            views = self.critic.features(torch.cat([reals, distort(reals, degrees=20, zoom=0.1)]))
        contrastive = self.options.contrastive_weight * nt_xent(self.embed(views))
        return super().generator_loss(real, fake, batch, fakes) + information + contrastive

    def category_logits(self, images: Tensor) -> Tensor:
        """Q."""
        logits: Tensor = self.categorise(self.embed(self.critic.features(images)))
        return logits

    def preferred_code(self) -> Tensor:
        """The one-hot code that Q gives to most winners: the only use made of the preferences."""
        winners = self.task.lists[:, 0]
        voters = to_float(self.task.pool[winners[:: max(1, len(winners) // VOTERS)]])
        codes = torch.eye(self.options.categories, device=self.task.device)
        votes = codes[self.category_logits(voters).argmax(1)].sum(0)
        return codes[votes.argmax(0, keepdim=True)]

    def sample(self, n: int, condition: int | None = None) -> Tensor:
        noise = torch.randn(n, self.generator.noise_size, device=self.task.device)
        images: Tensor = self.average(torch.cat([noise, self.preferred_code().expand(n, -1)], 1))
        return images.clamp(-1, 1)


def nt_xent(embeddings: Tensor) -> Tensor:
    """Each row must pick out its twin, half the batch away, by cosine similarity."""
    unit = F.normalize(embeddings.float())
    index = torch.arange(len(unit), device=unit.device)
    similarity = (unit @ unit.T).masked_fill(index == index[:, None], -torch.inf)
    return F.cross_entropy(similarity, index.roll(len(unit) // 2))

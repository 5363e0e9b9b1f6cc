"""This project's method for comparisons alone. It builds on Bradley-Terry rankers and RWR."""

from collections.abc import Mapping
from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from garbench import Aligner, Search, Task
from garbench_builtin.methods.shared.selection import weighted_draw


class CriticTilt(Aligner):
    """A critic of codes learns the comparisons. The flow then fits base samples that it favours.

    It never calls the proxy and decodes nothing, so its pool of samples can be large.
    """

    name = "critic-tilt"
    display_name = "Critic tilt"
    version = 1
    learns_from = "pairs"
    strength = {"beta": (1.2, 0.7, 0.4, 0.22)}

    class Options(Aligner.Options):
        beta: Annotated[float, Search(0.2, 1.2, log=True)] = Field(0.42, gt=0)
        """In standard deviations of the critic's scores of the base's samples."""
        ranking: Annotated[float, Search(0.2, 0.7)] = Field(0.4, gt=0, lt=1)
        """The first share of the steps, which train the critic."""
        jitter: Annotated[float, Search(0, 0.8)] = Field(0.4, ge=0)
        """Noise on the codes that the critic sees, or it would learn the images by heart."""
        pool: int = Field(49_152, ge=2, le=10_000_000)
        """The base's samples that the critic scores."""

    options: Options
    presets = {"smoke": {"pool": 64}}
    cumulative: Tensor

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.critic = task.backbone.critic(len(task.groups))
        self.critic_optimiser = self.adam(self.critic.parameters(), 2e-3)
        self.keep_pool(options.pool)
        self.register_buffer("cumulative", torch.zeros(options.pool))
        self.tuning_start = round(options.ranking * task.steps)

    def before_step(self) -> None:
        super().before_step()
        left = max(0, 1 - self.updates / max(1, self.tuning_start))
        self.critic_optimiser.param_groups[0]["lr"].fill_(2e-3 * min(1, 2 * left))
        if self.updates == self.tuning_start:
            self._weigh()

    def step(self) -> Mapping[str, Tensor]:
        if self.updates >= self.tuning_start:
            return super().step()
        batch = self.task.preferences(4 * self.task.batch_size)
        codes = self.base.as_codes(batch.images.flatten(0, 1))
        jittered = self.base.matched(codes + self.options.jitter * torch.randn_like(codes), codes)
        scores = self.critic(self.base.as_images(jittered))
        lists = torch.arange(len(batch.group), device=codes.device)
        scores = scores.float().unflatten(0, batch.mask.shape)[lists, :, batch.group]
        compared = (batch.mask[:, :, None] & batch.mask[:, None]).triu(1)
        loss = (F.softplus(scores[:, None] - scores[:, :, None]) * compared).sum() / compared.sum()
        self.critic_optimiser.zero_grad()
        loss.backward()
        self.critic_optimiser.step()
        return {"ranking": loss.detach()}

    def loss(self) -> Tensor:
        codes = self.codes[weighted_draw(self.cumulative, 4 * self.task.batch_size)]
        return self.error(self.flow, *self.corrupt(codes)).mean()

    @torch.no_grad()
    def _weigh(self) -> None:
        self.fill_pool(at_once=1024)
        scores = self.relative(self.critic(self.base.as_images(self.codes)).float(), self.codes)
        reward = (scores / (scores.std(0) + 1e-6)).mean(1)
        self.cumulative = self.softmax(reward / self.options.beta, self.codes).cumsum(0)

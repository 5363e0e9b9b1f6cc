"""Reward-weighted regression (Peters and Schaal 2007), as in Black et al. 2023."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from garbench import Aligner, Search, Task
from garbench_builtin.methods.shared.selection import weighted_draw


class Rwr(Aligner):
    """Fits the flow once to the base's own samples, each weighted by exp(reward/β)."""

    name = "rwr"
    display_name = "RWR"
    version = 1
    learns_from = "scores"
    strength = {"beta": (1.2, 0.7, 0.4, 0.22)}

    class Options(Aligner.Options):
        beta: Annotated[float, Search(0.2, 1.2, log=True)] = Field(0.42, gt=0)
        """β in exp(r/β), in standard deviations of the real images' scores. Lower drifts more."""
        pool: Annotated[int, Search(8192, 65_536, log=True)] = Field(16_384, ge=1, le=10_000_000)
        """Samples that are scored."""

    options: Options
    presets = {"smoke": {"pool": 64}}
    cumulative: Tensor

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.keep_pool(options.pool)
        self.register_buffer("cumulative", torch.zeros(options.pool))

    def refresh(self) -> None:
        self.fill_pool()
        logits = self.reward(self.codes) / self.options.beta
        self.cumulative = self.softmax(logits, self.codes).cumsum(0)

    def loss(self) -> Tensor:
        codes = self.codes[weighted_draw(self.cumulative, 4 * self.task.batch_size)]
        return self.error(self.flow, *self.corrupt(codes)).mean()

"""Reward-ranked fine-tuning (Dong et al. 2023)."""

import math
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from garbench import Aligner, Search, Task


class Raft(Aligner):
    """Each round keeps the best of every n of its own samples, and fits the flow to those."""

    name = "raft"
    display_name = "RAFT"
    version = 1
    learns_from = "scores"
    strength = {"n": (2, 4, 10, 24)}

    class Options(Aligner.Options):
        rounds: Annotated[int, Search(1, 3)] = Field(1, ge=1, le=10_000)
        """They compound: k rounds aim at the best of n to the power k."""
        n: Annotated[int, Search(2, 24, log=True)] = Field(2, ge=2, le=1024)
        """It keeps the best of each n samples."""
        kept: int = Field(4096, ge=1, le=1_000_000)
        """Winners in each round."""

    options: Options
    presets = {"smoke": {"kept": 16}}
    winners: Tensor

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.register_buffer("winners", torch.zeros(options.kept, self.size))

    @property
    def refresh_every(self) -> int:
        return math.ceil(self.task.steps / self.options.rounds)

    def refresh(self) -> None:
        kept, n = self.options.kept, self.options.n
        codes = self.generate(kept * n, self.average, group=n)
        best = self.reward(codes).view(kept, n).argmax(1)
        self.winners = codes.view(kept, n, -1)[torch.arange(kept, device=best.device), best]

    def loss(self) -> Tensor:
        codes = self.winners[self.pick(4 * self.task.batch_size, len(self.winners))]
        return self.error(self.flow, *self.corrupt(codes)).mean()

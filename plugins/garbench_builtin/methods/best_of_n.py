"""Selection at sampling time, the usual baseline."""

import math
from collections.abc import Mapping
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from garbench import PlainGan, Search, Task
from garbench_builtin.methods.shared.selection import scaled_count, score


class BestOfN(PlainGan):
    """Draws n pictures from the base, or from a GAN on all the data, and keeps the proxy's best."""

    name = "best-of-n"
    display_name = "Best-of-N"
    version = 1
    learns_from = "scores"
    takes_prompts = True
    strength = {"n": (2, 4, 10, 24)}

    class Options(PlainGan.Options):
        n: Annotated[int, Search(2, 64, log=True)] = Field(4, ge=1, le=100_000)
        """The candidates for each sample."""

    options: Options

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.candidates: float = options.n

    @property
    def sampling_cost(self) -> float:
        return math.ceil(self.candidates)

    def scale_change(self, scale: float) -> None:
        self.candidates = scaled_count(self.options.n, scale)

    def step(self) -> Mapping[str, Tensor]:
        return {} if self.task.base else super().step()  # the generator starts as the base

    def sample(self, n: int, condition: int | None = None) -> Tensor:
        best = super().sample(n)
        best_score = score(self.task, best)
        for seen in range(1, math.ceil(self.candidates)):
            rival = super().sample(n)
            rival_score = score(self.task, rival)
            if (chance := self.candidates - seen) < 1:  # the last counts only for some samples
                rival_score = rival_score.where(torch.rand_like(rival_score) < chance, -torch.inf)
            best = torch.where((rival_score > best_score).view(-1, 1, 1, 1), rival, best)
            best_score = torch.maximum(best_score, rival_score)
        return best

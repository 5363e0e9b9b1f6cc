"""Selection at sampling time, the usual baseline."""

from collections.abc import Mapping
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from garbench import PlainGan, Search
from garbench_builtin.methods.shared.selection import score


class BestOfN(PlainGan):
    """Draws n pictures from the base, or from a GAN on all the data, and keeps the proxy's best."""

    name = "best-of-n"
    display_name = "Best-of-N"
    version = 1
    learns_from = "scores"
    strength = {"n": (2, 4, 10, 24)}

    class Options(PlainGan.Options):
        n: Annotated[int, Search(2, 64, log=True)] = Field(4, ge=1, le=100_000)
        """The candidates for each sample."""

    options: Options

    @property
    def sampling_cost(self) -> float:
        return self.options.n

    def step(self) -> Mapping[str, Tensor]:
        return {} if self.task.base else super().step()  # the generator starts as the base

    def sample(self, n: int, condition: int | None = None) -> Tensor:
        best = super().sample(n)
        best_score = score(self.task, best)
        for _ in range(self.options.n - 1):
            rival = super().sample(n)
            rival_score = score(self.task, rival)
            best = torch.where((rival_score > best_score).view(-1, 1, 1, 1), rival, best)
            best_score = torch.maximum(best_score, rival_score)
        return best

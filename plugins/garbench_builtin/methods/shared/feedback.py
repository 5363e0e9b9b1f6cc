"""What FBGAN and DiCGAN share: pre-training, then a pool that the generator's samples enter."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from garbench import PlainGan, Search, Task, to_float


class FeedbackGan(PlainGan):
    """Trains on all the data at first. Then, every so often, `refresh` changes its pool."""

    version = 1

    class Options(PlainGan.Options):
        pretraining: Annotated[float, Search(0.2, 0.9)] = Field(0.5, ge=0, lt=1)
        """The share of the steps spent on the real data alone."""
        refresh_every: Annotated[int, Search(10, 500, log=True)] = Field(200, ge=1, le=100_000_000)
        """Steps between refreshes."""
        pool_size: int | None = Field(4000, ge=1, le=100_000_000)
        """Random training images that the pool starts as; null for all."""

    options: Options
    presets = {
        "smoke": {"refresh_every": 5, "pool_size": 200},
        "paper": {**PlainGan.presets["paper"], "pool_size": None},
    }
    pool: Tensor

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        # Shuffled, so that a dataset's order decides neither who is in nor who leaves first.
        self.members = torch.randperm(len(task.images))[: options.pool_size]
        self.register_buffer("pool", task.images[self.members])

    @abstractmethod
    def refresh(self) -> None: ...

    @property
    def feedback_steps(self) -> int:
        """Steps since pre-training ended; negative until then."""
        return self.updates - round(self.options.pretraining * self.task.steps)

    def before_step(self) -> None:
        super().before_step()
        if self.feedback_steps >= 0 and self.feedback_steps % self.options.refresh_every == 0:
            self.refresh()

    def step_kind(self) -> Hashable | None:
        return super().step_kind(), self.feedback_steps < 0

    def reals(self, n: int) -> Tensor:
        if self.feedback_steps < 0:
            return self.task.reals(n)
        return to_float(self.pool[self.draw_from_pool(n)])

    def draw_from_pool(self, n: int) -> Tensor:
        """Indices of n random pool images."""
        return torch.randint(len(self.pool), (n,), device=self.task.device)

    @torch.no_grad()
    def generated(self, n: int) -> Tensor:
        """n samples for the pool, from the averaged generator, which draws the better ones."""
        self.eval()
        images = torch.cat(
            [self.task.stored(self.sample(min(128, n - i))) for i in range(0, n, 128)]
        )
        self.train()
        return images

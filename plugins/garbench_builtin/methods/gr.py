"""GR: a generator with a naive ranker (the paper's section 6)."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

import garbench
from garbench import Average, Method, Search, Task
from garbench_builtin.methods.shared.selection import score


class Gr(Method):
    """A generator that only maximises the proxy's score, with no critic."""

    name = "gr"
    display_name = "GR"
    version = 1
    learns_from = "gradients"
    strength = {"rate": (1e-5, 3e-5, 1e-4, 3e-4)}

    class Options(garbench.Options):
        rate: Annotated[float, Search(1e-5, 5e-3, log=True)] = Field(2e-4, gt=0)
        """Adam's learning rate."""

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.generator = task.backbone.generator()
        self.average = Average(self.generator, task.ema)
        self.optimiser = self.adam(self.generator.parameters(), options.rate, (0.5, 0.999))

    def step(self) -> dict[str, Tensor]:
        loss = -score(self.task, self.generator(self._noise(self.task.batch_size))).mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        self.average.update()
        return {"generator": loss.detach()}

    def sample(self, n: int, condition: int | None = None) -> Tensor:
        images: Tensor = self.average(self._noise(n))
        return images.clamp(-1, 1)

    def scale_change(self, scale: float) -> None:
        self.average.scale_change(scale)

    def _noise(self, n: int) -> Tensor:
        return torch.randn(n, self.generator.noise_size, device=self.task.device)

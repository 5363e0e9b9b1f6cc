from typing import Annotated

import torch

import garbench
from garbench_builtin.methods.garnet import Garnet
from garbench_builtin.methods.selection import preferred


class Blend(garbench.Method):
    """Averages training images that the proxy likes."""

    name = "blend"

    class Options(garbench.Options):
        top: Annotated[float, garbench.Search(0.2, 0.9)] = 1.0

    def step(self):
        return {}

    def sample(self, n, condition=None):
        top = preferred(self.task, self.options.top)
        return torch.stack([self.task.reals(n, among=top) for _ in range(3)]).mean(0)


class Keen(Garnet):
    name = "keen"

    class Options(Garnet.Options):
        scale: float = 2.0

    def generator_loss(self, real, fake, batch, fakes):
        return self.options.scale * super().generator_loss(real, fake, batch, fakes)

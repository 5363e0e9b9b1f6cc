"""Direct reward fine-tuning (Clark et al. 2023), with a penalty that holds it to the base."""

from itertools import pairwise
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from garbench import Aligner, Search


class Draft(Aligner):
    """Climbs the proxy's gradient through the sampler's last steps.

    The loss is −r(x) + λ·mse(v − v_ref).

    The penalty is taken at every state of the path. Without it the flow collapses.
    """

    name = "draft"
    display_name = "DRaFT"
    version = 1
    learns_from = "gradients"
    strength = {"penalty": (10, 6, 3.5, 2)}

    class Options(Aligner.Options):
        penalty: Annotated[float, Search(2.5, 8, log=True)] = Field(6.0, ge=0)
        """λ, the weight that holds the flow to the base."""
        last_steps: Annotated[int, Search(1, 12)] = Field(6, ge=1, le=1000)
        """K, the steps that the gradient goes back through."""

    options: Options

    def loss(self) -> Tensor:
        x, states = self.start(max(2, self.task.batch_size // 4)), []
        for step, (now, then) in enumerate(pairwise(self.base.times)):
            t = torch.full_like(x[:, 0], now)
            states.append((x.detach(), t))
            with torch.set_grad_enabled(step >= self.steps - self.options.last_steps):
                x = x - self.flow(x, t) * (now - then)
        visited, times = (torch.cat(each) for each in zip(*states, strict=True))
        drift = self.error(self.flow, visited, times, self.reference(visited, times))
        return self.options.penalty * drift.mean() - self.reward(x).mean()

"""DiffusionNFT (Zheng et al. 2025), on plain velocity errors, so that β is the true one."""

import copy
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from garbench import Aligner, Search, Task

GROUP, REUSE = 4, 16  # samples for each list of the task's batch, and the steps that they serve


class Nft(Aligner):
    """Fits the flow to its good samples, and the flow's mirror image to its bad ones.

    L = 5/b·[p·e(v⁺) + (1 − p)·e(v⁻)] + β/std(r)·mse(v − v_ref), where v± = v_old ± b·(v − v_old),
    p = 1/2 + A/10, and A is the standardised reward.
    """

    name = "nft"
    display_name = "DiffusionNFT"
    version = 1
    learns_from = "scores"
    strength = {"beta": (1.2, 0.7, 0.4, 0.2)}

    class Options(Aligner.Options):
        beta: Annotated[float, Search(0.2, 1.2, log=True)] = Field(0.42, ge=0)
        """β in exp(r/β), in standard deviations of the real images' scores. Lower drifts more."""
        guidance: Annotated[float, Search(0.1, 2, log=True)] = Field(1.0, gt=0)
        """b, which its paper calls β. The smaller, the further a round moves the flow."""
        memory: Annotated[float, Search(0, 0.9)] = Field(0.5, ge=0, lt=1)
        """Its paper's η: the share of the sampling flow that each refresh keeps."""

    options: Options
    rewards: Tensor

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.old = copy.deepcopy(self.flow).requires_grad_(False)
        self.register_buffer("codes", torch.zeros(GROUP * task.batch_size, self.size))
        self.register_buffer("rewards", torch.zeros(len(self.codes)))

    @property
    def refresh_every(self) -> int:
        return REUSE

    def refresh(self) -> None:
        for old, new in zip(self.old.parameters(), self.flow.parameters(), strict=True):
            old.lerp_(new, 1 - self.options.memory)
        self.codes = self.generate(len(self.codes), self.old)
        self.rewards = self.reward(self.codes)

    def loss(self) -> Tensor:
        spread = self.rewards.std() + 1e-4
        good = 0.5 + ((self.rewards - self.rewards.mean()) / spread).clamp(-5, 5) / 10
        x, t, target = self.corrupt(self.codes)
        velocity = self.flow(x, t).float()

        def miss(one: Tensor, other: Tensor) -> Tensor:
            return (one - other).square().mean(1)

        o, old = self.options, self.old(x, t).float()
        toward = old.lerp(velocity, o.guidance)
        fit = good * miss(toward, target) + (1 - good) * miss(2 * old - toward, target)
        penalty = o.beta / spread * miss(velocity, self.reference(x, t))
        return (5 / o.guidance * fit + penalty).mean()

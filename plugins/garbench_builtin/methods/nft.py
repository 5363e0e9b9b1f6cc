"""DiffusionNFT (Zheng et al. 2025), on plain velocity errors, so that β is the true one."""

import copy
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from garbench import Aligner, Search, Task

GROUP, REUSE = 4, 16  # samples for each list of the task's batch, and the steps that they serve
MEMORY = 0.5  # of the sampling flow, at each refresh


class Nft(Aligner):
    """Fits v to good samples and its mirror image about the sampling flow to bad ones.

    L = 5·[p·e(v) + (1 − p)·e(2·v_old − v)] + β/std(r)·mse(v − v_ref), where p = 1/2 + A/10 and A
    is the standardised reward.
    """

    name = "nft"
    display_name = "DiffusionNFT"
    version = 1
    learns_from = "scores"
    strength = {"beta": (1.2, 0.7, 0.4, 0.2)}

    class Options(Aligner.Options):
        beta: Annotated[float, Search(0.2, 1.2, log=True)] = Field(0.42, ge=0)
        """β in exp(r/β), in standard deviations of the real images' scores. Lower drifts more."""

    options: Options
    codes: Tensor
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
            old.lerp_(new, 1 - MEMORY)
        self.codes = self.generate(len(self.codes), self.old)
        self.rewards = self.reward(self.codes)

    def loss(self) -> Tensor:
        spread = self.rewards.std() + 1e-4
        good = 0.5 + ((self.rewards - self.rewards.mean()) / spread).clamp(-5, 5) / 10
        x, t, target = self.corrupt(self.codes)
        velocity = self.flow(x, t).float()

        def miss(one: Tensor, other: Tensor) -> Tensor:
            return (one - other).square().mean(1)

        mirrored = 2 * self.old(x, t) - velocity
        fit = good * miss(velocity, target) + (1 - good) * miss(mirrored, target)
        return (5 * fit + self.options.beta / spread * miss(velocity, self.reference(x, t))).mean()

"""Flow-GRPO (Liu et al. 2025), with its penalty scaled so that β is the true one."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from garbench import Aligner, Search, Task

GROUP, REUSE = 4, 16  # paths for each list of the task's batch, and the steps that they serve


class FlowGrpo(Aligner):
    """A policy gradient that treats the sampler's noisy steps as actions.

    The loss is −min(ρA, clip(ρ)·A) + β/std(r)·KL_step.

    A is the path's standardised reward, and ρ the step's probability now over that at rollout.
    """

    name = "flow-grpo"
    display_name = "Flow-GRPO"
    version = 1
    learns_from = "scores"
    strength = {"beta": (0.8, 0.4, 0.2, 0.1)}

    class Options(Aligner.Options):
        beta: Annotated[float, Search(0.1, 0.8, log=True)] = Field(0.24, ge=0)
        """β in exp(r/β), in standard deviations of the real images' scores. Lower drifts more."""
        noise_level: Annotated[float, Search(0.3, 1.5)] = Field(0.7, gt=0)
        """Of the SDE. Only at √2 is the optimum the tilted distribution."""
        clip: Annotated[float, Search(0.02, 0.5, log=True)] = Field(0.2, gt=0)
        """How far from 1 a step's probability ratio may move and still be rewarded."""

    options: Options
    paths: Tensor
    rewards: Tensor
    old_velocity: Tensor

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.count = GROUP * task.batch_size
        self.register_buffer("paths", torch.zeros(self.steps + 1, self.count, self.size))
        self.register_buffer("old_velocity", torch.zeros(self.steps, self.count, self.size))
        self.register_buffer("rewards", torch.zeros(self.count))

    @property
    def refresh_every(self) -> int:
        return REUSE

    def refresh(self) -> None:
        self.paths = self.rollout(self.count, self.options.noise_level)
        self.rewards = self.reward(self.paths[-1])
        t = self.time_of(torch.arange(self.steps, device=self.task.device))
        velocity = self.flow(self.paths[:-1].flatten(0, 1), t.repeat_interleave(self.count))
        self.old_velocity = velocity.float().view_as(self.old_velocity)

    def loss(self) -> Tensor:
        o, spread = self.options, self.rewards.std() + 1e-4
        step, path = self.pick(self.count, self.steps), self.pick(self.count, self.count)
        x, taken, t = self.paths[step, path], self.paths[step + 1, path], self.time_of(step)
        (mean, deviation), (old, _), (reference, _) = (
            self.transition(velocity, x, t, o.noise_level)
            for velocity in (self.flow(x, t), self.old_velocity[step, path], self.reference(x, t))
        )

        def apart(one: Tensor, other: Tensor) -> Tensor:
            return ((one - other) / deviation).square().sum(1) / 2

        ratio = (apart(taken, old) - apart(taken, mean)).clamp(max=5).exp()
        advantage = ((self.rewards[path] - self.rewards.mean()) / spread).clamp(-5, 5)
        gain = torch.minimum(ratio * advantage, ratio.clamp(1 - o.clip, 1 + o.clip) * advantage)
        return self.steps * (o.beta / spread * apart(mean, reference) - gain).mean()

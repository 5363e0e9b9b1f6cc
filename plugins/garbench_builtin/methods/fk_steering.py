"""Feynman-Kac steering (Singhal et al. 2025), in its difference form."""

import math
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

import garbench
from garbench import Aligner, Search, Task
from garbench_builtin.methods.shared.selection import scaled_count


class FkSteering(Aligner):
    """Trains nothing. A sample's particles follow the base's SDE, and are resampled on the way.

    Each is weighted by exp(ΔR/β), where R is the reward of the code that it is heading for. The
    weights multiply to exp(r/β), so with many particles it samples the tilted distribution.
    """

    name = "fk-steering"
    display_name = "FK steering"
    version = 1
    learns_from = "scores"
    takes_prompts = True
    strength = {"beta": (1, 0.5, 0.2, 0.05)}
    trains = False

    class Options(garbench.Options):
        beta: Annotated[float, Search(0.03, 1, log=True)] = Field(0.036, gt=0)
        """β in exp(r/β), in standard deviations of the real images' scores. Lower drifts more."""
        particles: Annotated[int, Search(2, 32, log=True)] = Field(6, ge=1, le=100_000)
        """Those that are followed for each sample."""
        resamplings: Annotated[int, Search(1, 6)] = Field(3, ge=1, le=1000)
        """Evenly spaced, the last at the end."""
        noise_level: Annotated[float, Search(0.3, 1.5)] = Field(0.7, gt=0)
        """Of the SDE. Without noise, copies of a particle would never part."""

    options: Options  # type: ignore[assignment]

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.particles: float = options.particles
        self.beta = options.beta

    @property
    def sampling_cost(self) -> float:
        return self.steps * math.ceil(self.particles)

    def scale_change(self, scale: float) -> None:
        """Both, since few particles limit the drift at any β, and so does β with any number."""
        self.particles = scaled_count(self.options.particles, scale)
        self.beta = self.options.beta / scale if scale else math.inf

    def sample(self, n: int, condition: int | None = None) -> Tensor:
        o, device, count = self.options, self.task.device, math.ceil(self.particles)
        x, last = self.start(n * count), torch.zeros(n * count, device=device)
        due = {round(self.steps * k / o.resamplings) for k in range(1, o.resamplings + 1)} - {0}
        firsts = count * torch.arange(n, device=device)[:, None]
        barred = torch.zeros(n, count, device=device)
        if count > self.particles:  # the last counts only for some samples
            barred[:, -1] = (torch.rand(n, device=device) >= count - self.particles).log()
        for step in range(self.steps + 1):
            t = self.time_of(torch.full_like(last, step))
            velocity = self.reference(x, t) if step < self.steps else torch.zeros_like(x)
            if step in due:
                reward = self.reward(x - t[:, None] * velocity)
                weights = (((reward - last) / self.beta).view(n, -1) + barred).softmax(1)
                parents = (firsts + torch.multinomial(weights, count, True)).flatten()
                x, velocity, last = x[parents], velocity[parents], reward[parents]
            if step < self.steps:
                mean, deviation = self.transition(velocity, x, t, o.noise_level)
                # The last step adds no noise, which nothing would take out again.
                noisy = self.base.times[step + 1] > self.base.quiet_below
                x = self.base.matched(mean + deviation * torch.randn_like(x) * noisy, x)
        return self.base.as_images(x[::count])

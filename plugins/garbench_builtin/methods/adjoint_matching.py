"""Adjoint Matching (Domingo-Enrich et al. 2025)."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from garbench import Aligner, Search, Task

MEMORYLESS = 2**0.5  # the only noise level at which the optimum is the tilted distribution
REUSE = 8  # steps that a batch of paths serves


class AdjointMatching(Aligner):
    """Teaches each step of the sampler the reward's gradient, carried back from the last step.

    L = |(μ − μ_ref)/s − s·q|², where s is a step's deviation. q starts as ∇r/β, and each step
    back multiplies it by the Jacobian of μ_ref.
    """

    name = "adjoint-matching"
    display_name = "Adjoint Matching"
    version = 1
    learns_from = "gradients"
    strength = {"beta": (0.5, 0.25, 0.12, 0.05)}

    class Options(Aligner.Options):
        beta: Annotated[float, Search(0.05, 0.5, log=True)] = Field(0.2, gt=0)
        """β in exp(r/β), in standard deviations of the real images' scores. Lower drifts more."""
        kept: Annotated[float, Search(0.7, 1)] = Field(0.95, gt=0, le=1)
        """The share of a step's targets that are not shortened to the length of the rest."""

    options: Options
    states: Tensor
    adjoints: Tensor

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        for name in ("states", "adjoints"):
            self.register_buffer(name, torch.zeros(self.steps, task.batch_size, self.size))

    @property
    def refresh_every(self) -> int:
        return REUSE

    def refresh(self) -> None:
        path = self.rollout(self.task.batch_size, MEMORYLESS)
        self.states = path[:-1].clone()
        with torch.enable_grad():
            end = path[-1].clone().requires_grad_()
            [q] = torch.autograd.grad(self.reward(end).sum() / self.options.beta, end)
            for step in reversed(range(self.steps)):
                self.adjoints[step] = q
                x, t = (
                    path[step].clone().requires_grad_(),
                    self.time_of(torch.full_like(q[:, 0], step)),
                )
                mean, _ = self.transition(self.reference(x, t), x, t, MEMORYLESS)
                [q] = torch.autograd.grad(mean, x, q)
        lengths = self.adjoints.norm(dim=2, keepdim=True)
        longest = lengths.sort(1).values[:, round(self.options.kept * (len(end) - 1)), None]
        self.adjoints *= (longest / (lengths + 1e-12)).clamp(max=1)

    def loss(self) -> Tensor:
        n = 4 * self.task.batch_size
        step, path = self.pick(n, self.steps), self.pick(n, self.task.batch_size)
        x, t = self.states[step, path], self.time_of(step)
        mean, deviation = self.transition(self.flow(x, t), x, t, MEMORYLESS)
        reference, _ = self.transition(self.reference(x, t), x, t, MEMORYLESS)
        miss = (mean - reference) / deviation - deviation * self.adjoints[step, path]
        return miss.square().sum(1).mean()

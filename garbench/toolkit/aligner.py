"""What methods that tune a base's flow share: the sampler, and the frozen reference.

x_t = (1 − t)·x + t·ε, so t = 1 is noise, and a flow learns the velocity ε − x. The goal is the
most of E[r] − β·KL(p ‖ p_ref), which p ∝ p_ref·exp(r/β) reaches.
"""

import copy
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from garbench.core.seeding import random_state_kept, seed_everything
from garbench.interfaces import options as settings
from garbench.interfaces.base import Base
from garbench.interfaces.method import Method
from garbench.interfaces.options import Search
from garbench.interfaces.prompts import GROUP, centred, softmax_by_prompt
from garbench.interfaces.task import Task
from garbench.toolkit.average import Average, scale_weights

Flow = Callable[[Tensor, Tensor], Tensor]


class Aligner(Method):
    """Write `loss`, and `refresh` if it learns from samples of its own. Codes are N×D."""

    version = 1
    works_on: ClassVar[Literal["base"]] = "base"
    conditioning = "separate"
    trains: ClassVar[bool] = True
    """If not, it only samples, and has no `flow`."""

    class Options(settings.Options):
        rate: Annotated[float, Search(3e-5, 2e-3, log=True)] = Field(3e-4, gt=0)
        """Adam's learning rate. It falls to zero over the second half of training."""

    options: Options
    base: Base
    codes: Tensor

    def __init__(self, options: settings.Options, task: Task) -> None:
        super().__init__(options, task)
        assert task.base is not None
        vars(self)["base"] = task.base  # no submodule, so that no checkpoint holds it
        self.size, self.steps = task.base.code_size, task.base.sampling_steps
        self._times = torch.tensor(task.base.times, device=task.device)
        self._pool_seed: int | None = None  # until a pool that no checkpoint holds is drawn
        if self.trains:
            self.flow = copy.deepcopy(task.base.flow).requires_grad_()
            self.average = Average(self.flow, task.ema)
            self.optimiser = self.adam(self.flow.parameters(), self.options.rate, (0.9, 0.99))

    def loss(self) -> Tensor:
        raise NotImplementedError

    def refresh(self) -> None:
        """Draw the samples that the next steps learn from, into buffers. Gradients are off."""

    @property
    def refresh_every(self) -> int:
        """In steps. By default only the first step has one."""
        return self.task.steps

    @property
    def reference(self) -> Flow:
        """The base's own flow, frozen."""
        return self.base.flow

    def noise(self, n: int, group: int = GROUP) -> Tensor:
        """To start from. With prompts, each `group` of neighbouring rows shares one."""
        return self.base.prompted(torch.randn(n, self.size, device=self.task.device), group)

    def start(self, n: int) -> Tensor:
        """n states before the sampler's first step."""
        return self.base.matched((noise := self.noise(n)) * self.base.start_scale, noise)

    def generate(self, n: int, flow: Flow, group: int = GROUP) -> Tensor:
        """n codes, by the ODE."""
        return self.base.generate(self.noise(n, group), flow)

    def keep_pool(self, n: int) -> None:
        """Makes room in `codes` for n of the base's samples, which `fill_pool` draws."""
        large = self.base.prompts is not None  # so a resumed run draws them again
        self.register_buffer("codes", torch.zeros(n, self.size), persistent=not large)
        self._pool_seed = int(torch.randint(2**31, ())) if large else None

    def fill_pool(self, at_once: int = 2**31) -> None:
        if self.base.prompts is None:
            noise = self.noise(len(self.codes)).split(at_once)
            self.codes = torch.cat([self.base.generate(each) for each in noise])
        elif self._pool_seed is not None:
            with random_state_kept(), torch.no_grad():
                seed_everything("pool", self._pool_seed)
                self.codes, self._pool_seed = self.generate(len(self.codes), self.reference), None

    def reward(self, codes: Tensor) -> Tensor:
        """The proxy's score, in standard deviations of the real images'. Each code is a query."""
        batches = self.base.as_images(codes).split(128)
        scores = torch.cat([self.task.proxy(each, by_prompt=True).mean(1) for each in batches])
        return self.relative(scores, codes)

    def relative(self, scores: Tensor, codes: Tensor) -> Tensor:
        """With prompts, each score less the mean of these codes' that share its prompt."""
        return centred(scores, self.base.prompts_of(codes))

    def softmax(self, logits: Tensor, codes: Tensor) -> Tensor:
        """Weights for these codes, which favour no prompt."""
        return softmax_by_prompt(logits, self.base.prompts_of(codes))

    def corrupt(self, codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """x_t, t and the velocity to learn, at a random time for each code."""
        t = torch.randn_like(codes[:, 0]).sigmoid()
        noise = self.base.matched(torch.randn_like(codes), codes)
        return codes.lerp(noise, t[:, None]), t, noise - codes

    @staticmethod
    def error(flow: Flow, x: Tensor, t: Tensor, velocity: Tensor) -> Tensor:
        """The mean squared error of each code's velocity."""
        return (flow(x, t).float() - velocity).square().mean(1)

    def transition(
        self, velocity: Tensor, x: Tensor, t: Tensor, level: float
    ) -> tuple[Tensor, Tensor]:
        """The mean and the deviation of one step of an SDE that has the ODE's marginals.

        At a noise `level` of √2 the result forgets its starting noise.
        """
        return self.base.transition(velocity, x, t, level)

    def rollout(self, n: int, level: float) -> Tensor:
        """The tuned flow's paths under that SDE, from noise to codes: (steps + 1)×n×D."""
        path = [self.start(n)]
        for now, then in pairwise(self.base.times):
            x, t = path[-1], torch.full_like(path[0][:, 0], now)
            mean, deviation = self.transition(self.flow(x, t), x, t, level)
            noise = deviation * self.noise(n) * (then >= self.base.quiet_below)
            path.append(self.base.matched(mean + noise, x))
        return torch.stack(path)

    def time_of(self, step: Tensor) -> Tensor:
        """At which each of these steps of the sampler begins."""
        return self._times[step.long()]

    def pick(self, n: int, among: int) -> Tensor:
        """n random indices."""
        return torch.randint(among, (n,), device=self.task.device)

    def before_step(self) -> None:
        if self._pool_seed is not None:
            self.fill_pool()
        if self.trains:
            left = 1 - self.updates / self.task.steps
            self.optimiser.param_groups[0]["lr"].fill_(self.options.rate * min(1, 2 * left))
            if self.updates % self.refresh_every == 0:
                with torch.no_grad():
                    self.refresh()

    def step(self) -> Mapping[str, Tensor]:
        if not self.trains:
            return {}
        loss = self.loss()
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.flow.parameters(), 1.0)
        self.optimiser.step()
        self.average.update()
        return {"alignment": loss.detach()}

    def sample(self, n: int, condition: int | None = None) -> Tensor:
        return self.base.as_images(
            self.generate(n, self.average if self.trains else self.reference)
        )

    def scale_change(self, scale: float) -> None:
        if not self.trains:
            raise NotImplementedError
        scale_weights(self.flow, scale, self.base.flow)
        self.average.scale_change(scale, self.base.flow)

    def flow_of_samples(self, condition: int | None) -> Flow | None:
        return self.average if self.trains and type(self).sample is Aligner.sample else None

    @property
    def sampling_cost(self) -> float:
        return self.steps

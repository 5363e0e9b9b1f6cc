"""The adversarial game, with its losses left open."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping
from typing import Annotated, get_args

import torch
from pydantic import Field
from torch import Tensor

from garbench.core import limits
from garbench.interfaces import options as base
from garbench.interfaces.method import Method
from garbench.interfaces.options import Search
from garbench.interfaces.prompts import cycled
from garbench.interfaces.task import Batch, Task
from garbench.toolkit.average import Average
from garbench.toolkit.penalties import Penalty, gradient_penalty


class Gan(Method):
    """A generator and a critic on the task's backbone. One fake is set against each real list.

    Subclasses say which reals to draw and give the two losses. Scores come as `real`
    (lists×length) and `fake` (lists), each from the critic's output for the list's group.
    """

    version = 1

    class Options(base.Options):
        rate: Annotated[float, Search(2e-4, 5e-3, log=True)] = Field(2e-3, gt=0)
        """Adam's learning rate."""
        beta1: float = Field(0.0, ge=0, lt=1)
        """The decay of Adam's mean gradient."""
        beta2: float = Field(0.99, ge=0, lt=1)
        """The decay of Adam's mean squared gradient."""
        anneal: float = Field(0.5, ge=0, le=1)
        """The last share of training, over which the rate falls linearly to zero."""
        critic_steps: int = Field(1, ge=1, le=1000)
        """Critic updates per generator update."""
        penalty: Annotated[Penalty, Search(choices=get_args(Penalty))] = "r1r2"
        """gp: WGAN-GP's. r1, r1r2: zero-centred, on reals or on reals and fakes."""
        penalty_weight: Annotated[float, Search(0.01, 10, log=True)] = Field(0.1, ge=0)
        """The gradient penalty's weight."""
        penalty_every: int = Field(4, ge=1, le=limits.STEPS)
        """Take the penalty on every nth step, n times as strongly."""
        penalty_images: int | None = Field(16, ge=1, le=limits.SAMPLES)
        """Reals to take the penalty on; null for all in the batch."""
        drift: float = Field(1e-4, ge=0)
        """The weight of the mean squared score of reals."""
        reuse: bool = True
        """Update the generator on the critic's batch, fakes and real scores, not on fresh ones."""

    options: Options
    presets = {
        "paper": {
            "rate": 2e-4,
            "beta1": 0.5,
            "beta2": 0.999,
            "anneal": 0.0,
            "penalty": "gp",
            "penalty_weight": 10.0,
            "penalty_every": 1,
            "penalty_images": None,
            "reuse": False,
        }
    }

    def __init__(self, options: Options, task: Task, outputs: int = 1, code_size: int = 0) -> None:
        super().__init__(options, task)
        self.generator = task.backbone.generator(code_size)
        self.critic = task.backbone.critic(outputs)
        self.average = Average(self.generator, task.ema)
        betas = (options.beta1, options.beta2)
        self.generator_optimiser = self.adam(self.generator.parameters(), options.rate, betas)
        self.critic_optimiser = self.adam(self.critic.parameters(), options.rate, betas)

    @abstractmethod
    def batch(self) -> Batch:
        """The reals for one update."""

    @abstractmethod
    def critic_loss(self, real: Tensor, fake: Tensor, batch: Batch) -> Tensor: ...

    @abstractmethod
    def generator_loss(self, real: Tensor, fake: Tensor, batch: Batch, fakes: Tensor) -> Tensor:
        """`fakes` are the generated images that earned the scores `fake`."""

    def inputs(self, group: Tensor) -> Tensor:
        """The generator's input for one fake per entry of `group`."""
        noise = torch.randn(len(group), self.generator.noise_size, device=group.device)
        return self.task.base.prompted(noise) if self.task.base else noise

    def sample(self, n: int, condition: int | None = None) -> Tensor:
        group = torch.full((n,), condition or 0, device=self.task.device)
        images: Tensor = self.average(self.inputs(group))
        return images.clamp(-1, 1)

    def scale_change(self, scale: float) -> None:
        self.generator.scale_change(scale)
        self.average.scale_change(scale)

    def before_step(self) -> None:
        left = 1 - self.updates / self.task.steps
        rate = self.options.rate * (left / self.options.anneal if left < self.options.anneal else 1)
        for optimiser in (self.generator_optimiser, self.critic_optimiser):
            for group in optimiser.param_groups:
                group["lr"].fill_(rate)

    def step_kind(self) -> Hashable | None:
        return self._penalised

    def step(self) -> Mapping[str, Tensor]:
        for remaining in reversed(range(self.options.critic_steps)):
            batch = self.batch()
            with torch.set_grad_enabled(self.options.reuse and not remaining):
                fakes = self._generate(batch)
            real, critic_loss = self._update_critic(batch, fakes.detach())
        if not self.options.reuse:
            batch = self.batch()
            fakes = self._fakes(batch, len(batch.group))
            with torch.no_grad():
                real = _by_group(self.critic(batch.images.flatten(0, 1)), batch.group)
        generator_loss = self._update_generator(batch, real.detach(), fakes[: len(batch.group)])
        return {"critic": critic_loss.detach(), "generator": generator_loss.detach()}

    @property
    def _penalised(self) -> bool:
        return self.options.penalty_weight > 0 and self.updates % self.options.penalty_every == 0

    def _penalty_count(self, batch: Batch) -> int:
        return min(self.options.penalty_images or batch.mask.numel(), batch.mask.numel())

    def _generate(self, batch: Batch) -> Tensor:
        """A fake for each list, and more if the penalty needs more."""
        count = max(len(batch.group), self._penalty_count(batch) if self._penalised else 0)
        return self._fakes(batch, count)

    def _fakes(self, batch: Batch, count: int) -> Tensor:
        """For the lists in turn, each with its list's group and prompt."""
        inputs = self.inputs(cycled(batch.group, count))
        if base := self.task.base:
            inputs = base.matched(inputs, base.as_codes(cycled(batch.images[:, 0], count)))
        fakes: Tensor = self.generator(inputs)
        return fakes

    def _update_critic(self, batch: Batch, fakes: Tensor) -> tuple[Tensor, Tensor]:
        real, fake = self.critic.contrast(batch.images.flatten(0, 1), fakes[: len(batch.group)])
        real, fake = _by_group(real, batch.group), _by_group(fake, batch.group)[:, 0]
        self.critic.observe(real[:, 0].detach(), fake.detach())
        loss = self.critic_loss(real, fake, batch)
        total = loss + self.options.drift * (real.square() * batch.mask).sum() / batch.mask.sum()
        if self._penalised:
            total = total + self._penalty(batch, fakes)
        self.critic_optimiser.zero_grad()
        total.backward()
        self.critic_optimiser.step()
        return real, loss

    def _penalty(self, batch: Batch, fakes: Tensor) -> Tensor:
        count, (lists, length) = self._penalty_count(batch), batch.mask.shape
        # Fake i belongs to list i mod `lists`. Staggered positions let a small sample cover every
        # rank, and a full one cover every real once.
        index = torch.arange(count, device=fakes.device)
        row = index % lists
        reals = batch.images[row, (index // lists + row) % length]
        options = self.options
        penalty = gradient_penalty(
            options.penalty, self.critic, reals, fakes[:count], batch.group[row]
        )
        return options.penalty_weight * options.penalty_every * penalty

    def _update_generator(self, batch: Batch, real: Tensor, fakes: Tensor) -> Tensor:
        fake = _by_group(self.critic(fakes), batch.group)[:, 0]
        loss = self.generator_loss(real, fake, batch, fakes)
        self.generator_optimiser.zero_grad()
        # Naming the inputs spares the gradients of the critic's weights.
        trained = [p for group in self.generator_optimiser.param_groups for p in group["params"]]
        loss.backward(inputs=trained)
        self.generator_optimiser.step()
        self.average.update()
        return loss


def _by_group(scores: Tensor, group: Tensor) -> Tensor:
    """From every output for every image, each list's own output: lists×length."""
    scores = scores.float().unflatten(0, (len(group), -1))
    return scores.gather(2, group.view(-1, 1, 1).expand(-1, scores.shape[1], 1))[..., 0]

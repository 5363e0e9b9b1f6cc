"""Flow matching, tuned by direct preference optimisation (Wallace et al. 2024)."""

import copy
from collections.abc import Callable, Hashable
from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

import garbench
from garbench import Average, Method, Search, Task, laid_out
from garbench_builtin.methods.shared.unet import UNet


class FlowDpo(Method):
    """Tunes a flow model on pairs with the DPO loss.

    With x_t = (1 − t)x + tε and e(x) the pixel mean of (v(x_t, t) − (ε − x))², tuning minimises
    softplus(β/2 · [(e − e_ref)(winner) − (e − e_ref)(loser)]). A pair shares t and ε. With no
    base, it first trains a small flow on all the data.
    """

    name = "flow-dpo"
    display_name = "Flow-DPO"
    version = 1
    learns_from = "pairs"
    strength = {"tuning_rate": (1e-5, 3e-5, 1e-4, 3e-4)}  # under Adam, β hardly moves the drift
    takes_prompts = True
    own_network = True

    class Options(garbench.Options):
        pretraining: float = Field(0.6, gt=0, le=1)
        """The share of the steps spent on plain flow matching."""
        beta: Annotated[float, Search(5, 2000, log=True)] = Field(50.0, gt=0)
        """How firmly the model is held to the pre-trained one."""
        tuning_rate: Annotated[float, Search(1e-5, 1e-3, log=True)] = Field(2e-4, gt=0)
        """Adam's learning rate once pre-training is over."""
        anchor: Annotated[float, Search(0, 10)] = Field(1.0, ge=0)
        """The weight of the winners' own flow loss in tuning; 0 is plain DPO."""
        rate: float = Field(2e-3, gt=0)
        """Adam's learning rate in pre-training."""
        images_per_list: int = Field(4, ge=2, le=1024, multiple_of=2)
        """Sets its batch from the task's: about as many images as a GAN's step passes over."""
        width: int = Field(32, ge=1, le=4096)
        """The U-Net's channels at its finest resolution. A base has its own flow."""
        sampling_steps: int = Field(16, ge=1, le=10_000)
        """The steps from noise to an image. A base has its own."""

    options: Options
    presets = {
        "smoke": {"width": 8, "sampling_steps": 2},
        "paper": {
            "width": 128,
            "rate": 2e-4,
            "tuning_rate": 1e-5,
            "pretraining": 0.98,
            "sampling_steps": 50,
        },
    }

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.network = (
            copy.deepcopy(task.base.flow).requires_grad_()
            if task.base
            else laid_out(UNet(task.shape, options.width))
        )
        self.reference = copy.deepcopy(self.network).requires_grad_(False)
        self.average = Average(self.network, task.ema)
        self.optimiser = self.adam(self.network.parameters(), options.rate, (0.9, 0.99))
        self.tuning_start = 0 if task.base else round(options.pretraining * task.steps)

    @classmethod
    def unsupported(cls, options: Options, task: Task) -> str | None:
        odd = not task.base and any(side % 4 for side in task.shape[1:])
        return "it needs sides divisible by 4" if odd else None

    @property
    def sampling_cost(self) -> float:
        return (self.task.base or self.options).sampling_steps

    def before_step(self) -> None:
        if self.updates == self.tuning_start:
            for network in (self.network, self.reference):
                network.load_state_dict(self.average.network.state_dict())
        rate = self.options.tuning_rate if self._tuning else self.options.rate
        since = self.updates - self.tuning_start * self._tuning
        self.optimiser.param_groups[0]["lr"].fill_(rate * min(1, (since + 1) / 50))

    def step_kind(self) -> Hashable | None:
        return self._tuning

    def step(self) -> dict[str, Tensor]:
        n = self.task.batch_size * self.options.images_per_list
        loss = self._preference_loss(n // 2) if self._tuning else self._flow_loss(n)
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.optimiser.step()
        self.average.update()
        return {"dpo" if self._tuning else "flow": loss.detach()}

    def sample(self, n: int, condition: int | None = None) -> Tensor:
        if base := self.task.base:
            noise = base.prompted(torch.randn(n, base.code_size, device=self.task.device))
            return base.as_images(base.generate(noise, self.average))
        images, steps = (
            torch.randn(n, *self.task.shape, device=self.task.device),
            self.options.sampling_steps,
        )
        for remaining in range(steps, 0, -1):
            t = torch.full((n,), remaining / steps, device=images.device)
            images = images - self.average(images, t) / steps
        return images.clamp(-1, 1)

    def scale_change(self, scale: float) -> None:
        self.average.scale_change(scale, self.reference)

    def flow_of_samples(self, condition: int | None) -> Callable[[Tensor, Tensor], Tensor] | None:
        return self.average

    @property
    def _tuning(self) -> bool:
        return self.updates >= self.tuning_start

    def _flow_loss(self, n: int) -> Tensor:
        images = self.task.reals(n)
        return flow_error(self.network, images, *_corruption(images)).mean()

    def _preference_loss(self, pairs: int) -> Tensor:
        batch = self.task.preferences(pairs)
        # Two random entries of each list; the earlier one won.
        lottery = torch.rand(batch.mask.shape, device=self.task.device) + batch.mask
        places = lottery.topk(2).indices.sort().values.T
        winners, losers = batch.images[torch.arange(pairs, device=places.device), places]
        images = torch.cat([winners, losers])
        images = self.task.base.as_codes(images) if self.task.base else images
        t, noise = (torch.cat([shared, shared]) for shared in _corruption(images[:pairs]))
        noise = self.task.base.matched(noise, images) if self.task.base else noise
        error = flow_error(self.network, images, t, noise).view(2, pairs)
        with torch.no_grad():
            reference_error = flow_error(self.reference, images, t, noise).view(2, pairs)
        dpo = dpo_loss(error, reference_error, self.options.beta)
        return dpo + self.options.anchor * error[0].mean()


def flow_error(network: nn.Module, images: Tensor, t: Tensor, noise: Tensor) -> Tensor:
    others = tuple(range(1, images.ndim))
    velocity: Tensor = network(torch.lerp(images, noise, t.view(-1, *(1 for _ in others))), t)
    return (velocity.float() - (noise - images)).square().mean(others)


def dpo_loss(error: Tensor, reference_error: Tensor, beta: float) -> Tensor:
    """Errors come as two rows: the winners' and the losers'."""
    winner, loser = error - reference_error
    return F.softplus(beta / 2 * (winner - loser)).mean()


def _corruption(images: Tensor) -> tuple[Tensor, Tensor]:
    """A logit-normal time and a noise for each image."""
    return torch.randn(len(images), device=images.device).sigmoid(), torch.randn_like(images)

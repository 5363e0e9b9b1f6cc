"""A diffusers network as a flow whose copies share its frozen weights."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.utils.checkpoint import checkpoint

from garbench import InputError, Shape

PREDICTIONS = ("epsilon", "v_prediction", "sample")


class Schedule(nn.Module):
    """With signal α and noise σ, our time is σ/(α + σ), and the network's input is (α + σ)·x."""

    bounds: Tensor

    def __init__(self, name: str, config: dict[str, Any], steps: int) -> None:
        import diffusers

        super().__init__()
        self.length = config.get("num_train_timesteps", 1000)
        if steps > self.length:
            raise InputError(f"base.sampling_steps is more than the scheduler's {self.length}.")
        self.prediction = config.get("prediction_type", "epsilon")
        if name == "FlowMatchEulerDiscreteScheduler" and not config.get("invert_sigmas"):
            sampler: Any = getattr(diffusers, name).from_config(config)
            sampler.set_timesteps(steps, mu=0.0)
            self.prediction, self.times = "velocity", sampler.sigmas.tolist()
            return
        kind = getattr(diffusers, name, None) if name.endswith("Scheduler") else None
        signal = getattr(kind and kind.from_config(config), "alphas_cumprod", None)
        if signal is None or self.prediction not in PREDICTIONS:
            raise InputError(
                f"garbench cannot follow a {name} that predicts {self.prediction}. It takes "
                "FlowMatchEulerDiscreteScheduler, and DDPM's family."
            )
        times = 1 / (1 + (signal / (1 - signal)).double().sqrt())
        self.register_buffer("bounds", ((times[1:] + times[:-1]) / 2).float(), persistent=False)
        spacing = {
            key: config[key] for key in ("timestep_spacing", "steps_offset") if key in config
        }
        sampler = diffusers.DDIMScheduler(self.length, **spacing)
        sampler.set_timesteps(steps)
        self.times = [*times[sampler.timesteps.clamp(max=self.length - 1)].tolist(), 0.0]

    def scale(self, t: Any) -> Any:
        """α + σ."""
        return 1.0 if self.prediction == "velocity" else ((1 - t) ** 2 + t**2) ** -0.5

    def velocity(self, network: Callable[[Tensor, Tensor], Tensor], x: Tensor, t: Tensor) -> Tensor:
        if self.prediction == "velocity":
            return network(x, t * self.length)
        timestep, t = torch.bucketize(t.contiguous(), self.bounds), t.view(-1, 1, 1, 1)
        scale: Tensor = self.scale(t)
        said = network(scale * x, timestep)
        if self.prediction == "epsilon":
            return (said - x) / (1 - t).clamp(min=1e-6)
        if self.prediction == "sample":
            return (x - said) / t.clamp(min=1e-6)
        return scale * said + scale**2 * (2 * t - 1) * x


class Shared:
    """Hides a network from its holder's parameters. Only a copy of its owner gets another."""

    def __init__(self, network: nn.Module) -> None:
        self.network = network

    def __deepcopy__(self, copied: dict[int, Any]) -> "Shared":
        return Shared(copied.get(id(self.network), self.network))


class Denoiser(nn.Module):
    """Its parameters are a LoRA adapter of the network, or with `rank` 0 all of its weights."""

    def __init__(self, unet: Any, schedule: Schedule, shape: Shape, rank: int, most: int) -> None:
        from peft import LoraConfig, inject_adapter_in_model

        super().__init__()
        if rank:
            layers = [n for n, m in unet.named_modules() if isinstance(m, nn.Conv2d | nn.Linear)]
            inject_adapter_in_model(
                LoraConfig(r=rank, lora_alpha=rank, target_modules=layers), unet
            )
        tuned = {n: p for n, p in unet.named_parameters() if "lora_" in n or not rank}
        self.names = list(tuned)
        self.weights = nn.ParameterList(weights.detach().clone() for weights in tuned.values())
        self.unet, self.schedule = Shared(unet.eval()), schedule
        self.shape, self.most = shape, most

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        return in_slices(self._velocity, self.most, x.view(-1, *self.shape), t).flatten(1)

    def _velocity(self, x: Tensor, t: Tensor) -> Tensor:
        def predict(*inputs: Tensor) -> Tensor:
            weights = dict(zip(self.names, self.weights, strict=True))
            said: Tensor = functional_call(self.unet.network, weights, inputs).sample
            return said[:, : self.shape.channels].float()  # any others are a learned variance

        return self.schedule.velocity(predict, x, t)


def in_slices(network: Callable[..., Tensor], most: int, *inputs: Tensor) -> Tensor:
    """So many rows at a time. Gradients compute each slice again, so memory holds only one."""
    slices = zip(*(each.split(most) for each in inputs), strict=True)
    return torch.cat([checkpoint(network, *each, use_reentrant=False) for each in slices])

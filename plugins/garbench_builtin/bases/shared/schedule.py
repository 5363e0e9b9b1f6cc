"""A diffusers scheduler in a flow's terms. Each of its settings is followed, or refused by name."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from garbench import InputError

FLOW = "FlowMatchEulerDiscreteScheduler"
# Ways to solve one equation, for which DDIM or Euler can stand. LCM's and TCD's networks jump.
SOLVERS = re.compile(
    r"(DD[PI]M(Parallel)?|PNDM|RePaint|UnCLIP|SASolver|DPMSolverSinglestep"
    r"|(DPMSolver|DEIS|UniPC)Multistep|((Euler|KDPM2)(Ancestral)?|Heun|LMS)Discrete)Scheduler"
)
# Settings of a solver's order or its noise, which tell nothing of the network.
OF_THE_SOLVER = re.compile(
    r".*order.*|solver_.*|(algorithm|variance)_type|euler_at_final|skip_prk_steps|predict_x0|eta"
    r"|disable_corrector"
)
NOT_OF_A_PLAIN_FLOW = ("invert_sigmas", "use_dynamic_shifting", "stochastic_sampling")
PREDICTIONS = ("epsilon", "v_prediction", "sample")


class FlowSchedule(nn.Module):
    """That of a network which gives the velocity itself."""

    start_scale, solver = 1.0, FLOW

    def __init__(self, sampler: Any, steps: int) -> None:
        super().__init__()
        sampler.set_timesteps(steps)
        self.length, self.times = sampler.config.num_train_timesteps, sampler.sigmas.tolist()

    def forward(self, network: Callable[[Tensor, Tensor], Tensor], x: Tensor, t: Tensor) -> Tensor:
        return network(x, t * self.length)


class DiffusionSchedule(nn.Module):
    """With signal α and noise σ, our time is σ/(α + σ), and the network's input is (α + σ)·x.

    At one of the sampler's own times, the velocity is the one that leads to where diffusers' step
    lands, clipping included. So whatever walks those times draws the pipeline's pictures. At any
    other time it is the network's own, on which a method can regress.
    """

    bounds: Tensor
    all_timesteps: Tensor
    timesteps: Tensor
    steps: Tensor

    def __init__(self, sampler: Any, steps: int) -> None:
        super().__init__()
        self.solver = type(sampler).__name__
        self.config, signal = dict(sampler.config), sampler.alphas_cumprod.double()
        every, all_timesteps = _time_of(signal), sampler.timesteps.flip(0)
        sampler.set_timesteps(steps)
        if hasattr(sampler, "sigmas"):  # Euler's, which never clips, and whose states are x/α
            self.config |= {"clip_sample": False, "thresholding": False}
            sigmas = sampler.sigmas[: steps + 1].double()
            times = torch.cat([sigmas[:-1] / (1 + sigmas[:-1]), torch.zeros(1)])
            landing = torch.stack([torch.ones(steps), sigmas[1:]]) * (1 - times[1:])
            self.start_scale = float(sampler.init_noise_sigma * (1 - times[0]))
        else:
            timesteps = sampler.timesteps.clamp(max=len(signal) - 1)
            times = torch.cat([every[timesteps], torch.zeros(1)])
            after = timesteps - len(signal) // steps
            left = signal[after].where(after >= 0, sampler.final_alpha_cumprod)
            landing = torch.stack([left, 1 - left]).sqrt() / _scale(times[1:])
            self.start_scale = float(1 / _scale(times[0]))
        self.times = times.tolist()
        for name, value in {
            "bounds": ((every[1:] + every[:-1]) / 2).float(),
            "all_timesteps": all_timesteps,
            "timesteps": sampler.timesteps,
            "steps": torch.stack([times[:-1], -times.diff(), *landing]).float(),
        }.items():
            self.register_buffer(name, value, persistent=False)

    def forward(self, network: Callable[[Tensor, Tensor], Tensor], x: Tensor, t: Tensor) -> Tensor:
        sampling, step = (t[:, None] == self.steps[0]).max(1)
        nearest = self.all_timesteps[torch.bucketize(t.contiguous(), self.bounds)]
        t = t.view(-1, 1, 1, 1)
        said = network(_scale(t) * x, self.timesteps[step].where(sampling, nearest))
        code, noise = self._parts(said, x, t)
        _, length, of_code, of_noise = self.steps[:, step, None, None, None]
        landed = of_code * self._clipped(code) + of_noise * noise
        return torch.where(sampling.view_as(t), (x - landed) / length, noise - code)

    def _parts(self, said: Tensor, x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
        """The code and the noise that the network finds in x."""
        if self.config["prediction_type"] == "epsilon":
            return (x - t * said) / (1 - t).clamp(min=1e-6), said
        if self.config["prediction_type"] == "sample":
            return said, (x - (1 - t) * said) / t.clamp(min=1e-6)
        x, said = _scale(t) ** 2 * x, _scale(t) * said
        return (1 - t) * x - t * said, t * x + (1 - t) * said

    def _clipped(self, code: Tensor) -> Tensor:
        config = self.config
        if config["thresholding"]:
            most = code.flatten(1).abs().quantile(config["dynamic_thresholding_ratio"], 1)
            most = most.clamp(1, config["sample_max_value"]).view(-1, 1, 1, 1)
            return code.clamp(-most, most) / most
        if config["clip_sample"]:
            return code.clamp(-config["clip_sample_range"], config["clip_sample_range"])
        return code


Schedule = FlowSchedule | DiffusionSchedule


def schedule_of(name: str, config: dict[str, Any], steps: int) -> Schedule:
    """That of diffusers' DDIM or Euler, built from the saved configuration of a scheduler."""
    import diffusers

    prediction = config.get("prediction_type", "epsilon")
    if name != FLOW and not (SOLVERS.fullmatch(name) and prediction in PREDICTIONS):
        raise InputError(
            f"garbench cannot follow a {name} that predicts {prediction}. It takes {FLOW}, and "
            "DDPM's family."
        )
    if steps > (length := config.get("num_train_timesteps", 1000)):
        raise InputError(f"base.sampling_steps is more than the scheduler's {length}.")
    if name == FLOW:
        ignored = {FLOW: [key for key in NOT_OF_A_PLAIN_FLOW if config.get(key)]}
    else:
        usual = _defaults(name)
        changed = [key for key in usual if config.get(key, usual[key]) != usual[key]]
        ignored = {
            kind: [
                k for k in changed if k not in _defaults(kind) and not OF_THE_SOLVER.fullmatch(k)
            ]
            for kind in ("DDIMScheduler", "EulerDiscreteScheduler")[
                :: -1 if "Discrete" in name else 1
            ]
        }
    kind = min(ignored, key=lambda kind: len(ignored[kind]))
    if ignored[kind]:
        settings = ", ".join(f"{key}={config[key]}" for key in ignored[kind])
        raise InputError(
            f"garbench cannot follow {settings} of the {name}. If the model draws as well without, "
            "save the pipeline with a scheduler that lacks it."
        )
    sampler = getattr(diffusers, kind).from_config(config)
    schedule = FlowSchedule(sampler, steps) if name == FLOW else DiffusionSchedule(sampler, steps)
    if not (torch.tensor(schedule.times).diff() < 0).all():
        raise InputError(f"The {name} has no {steps} distinct times. Lower base.sampling_steps.")
    return schedule


def _defaults(name: str) -> dict[str, Any]:
    import diffusers

    settings = inspect.signature(getattr(diffusers, name)).parameters
    return {key: setting.default for key, setting in settings.items()}


def _time_of(signal: Tensor) -> Tensor:
    """From α²."""
    return 1 / (1 + (signal / (1 - signal)).sqrt())


def _scale(t: Tensor) -> Tensor:
    """α + σ."""
    return ((1 - t) ** 2 + t**2).rsqrt()

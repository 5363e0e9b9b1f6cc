"""Whether a device's gradients are the CPU's. Some GPU kernels are wrong without any error."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from garbench.core.errors import InputError
from garbench.core.isolation import CPU, isolated
from garbench.core.layout import moved
from garbench.core.seeding import seed_everything
from garbench.interfaces.backbone import Backbone

Training = Callable[[torch.device], object]
"""Builds networks on that device, and trains them with torch's optimisers."""
TOLERANCE = 0.05  # rounding flips a few ReLUs, and a wrong kernel is off by most of the gradient
TRUST = "GARBENCH_TRUST_DEVICE"
_passed: set[tuple[type, torch.device]] = set()


def gradient_error(training: Training, device: torch.device, steps: int = 4) -> float | None:
    """The largest relative error of a weight's gradient in the optimisers' first steps, if any."""
    expected, errors = list[list[Tensor]](), list[float]()

    def record(gradients: list[Tensor]) -> None:
        expected.append([gradient.clone() for gradient in gradients])

    def compare(gradients: list[Tensor]) -> None:
        theirs = expected.pop(0)
        errors.extend(_errors(gradients, theirs))
        for mine, true in zip(gradients, theirs, strict=True):
            mine.copy_(true)  # or Adam would blow rounding up into different weights

    _watch(training, CPU, steps, record)
    _watch(training, device, steps, compare)
    return max(errors, default=None)


def guard(backbone: Backbone, device: torch.device) -> None:
    """The quick form, once in each process: a step of the backbone's two networks."""
    if device == CPU or (type(backbone), device) in _passed or os.environ.get(TRUST):
        return
    if backbone.base and backbone.base.pretrained:  # its whole sampler may take the CPU an hour
        return
    if (error := gradient_error(backbone_training(backbone), device, steps=1) or 0) > TOLERANCE:
        raise InputError(
            f"on {device}, {backbone.name}'s gradients are {error:.0%} off the CPU's. Run "
            f"`garbench doctor`, and update torch or give --device cpu. {TRUST}=1 skips this."
        )
    _passed.add((type(backbone), device))


def backbone_training(backbone: Backbone) -> Training:
    def train(device: torch.device) -> None:
        if backbone.base is not None:
            moved(backbone.base, device)
        with device:
            generator, critic = backbone.generator(), backbone.critic()
            noise, output = torch.randn(8, generator.noise_size), torch.zeros(8, dtype=torch.long)
        fakes = generator(noise)
        slope = critic.input_gradient(fakes.detach(), output)
        (critic(fakes).sin().mean() + slope.square().mean()).backward()
        torch.optim.SGD([*generator.parameters(), *critic.parameters()]).step()

    return train


def _errors(found: list[Tensor], expected: list[Tensor]) -> Iterator[float]:
    floor = 1e-12 + max(float(true.norm()) for true in expected) / 100  # some are 0 but for noise
    for mine, true in zip(found, expected, strict=True):
        error = float((mine.cpu() - true).norm()) / (float(true.norm()) + floor)
        yield error if math.isfinite(error) else math.inf


class _EnoughError(Exception):
    pass


def _watch(
    training: Training, device: torch.device, steps: int, see: Callable[[list[Tensor]], None]
) -> None:
    def before_step(optimiser: torch.optim.Optimizer, *_: Any) -> None:
        nonlocal steps
        weights = (each for group in optimiser.param_groups for each in group["params"])
        see([each.grad for each in weights if each.grad is not None])
        if not (steps := steps - 1):
            raise _EnoughError

    with isolated(device), register_optimizer_step_pre_hook(before_step), suppress(_EnoughError):
        seed_everything("gradient check")
        with _CpuRandomness():  # type: ignore[no-untyped-call]
            training(device)


class _CpuRandomness(TorchDispatchMode):
    """Each device has its own random numbers, so this draws them all on the CPU."""

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        # Attention is tagged for its dropout, and its kernels are the device's own.
        if torch.Tag.nondeterministic_seeded not in op.tags or "attention" in op.name():
            return op(*args, **kwargs)
        given = (leaf.device for leaf in tree_leaves(args) if isinstance(leaf, Tensor))
        device = kwargs.get("device") or next(given, CPU)
        # The layout decides which element gets which number.
        here = tree_map_only(Tensor, _plain, args)
        drawn = op(*here, **kwargs | ({"device": CPU} if "device" in kwargs else {}))
        if op._schema.is_mutable:
            return kwargs.get("out", args[0]).copy_(drawn)
        return tree_map_only(Tensor, lambda each: each.to(device), drawn)


def _plain(tensor: Tensor) -> Tensor:
    return torch.empty(tensor.shape, dtype=tensor.dtype, device=CPU).copy_(tensor)

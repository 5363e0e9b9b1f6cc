"""Trains a method on the CPU as a job would, and compares what ought to be identical."""

import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor, nn

from garbench.authoring.faults import BreachError, stage
from garbench.core.digest import digest
from garbench.core.seeding import seed_everything
from garbench.core.state import snapshot
from garbench.interfaces.method import Method
from garbench.storage import formats
from garbench.storage.files import read_tensors
from garbench.storage.workspace import WEIGHTS
from garbench.training import checkpoints, sampling
from garbench.training.stepping import Stepper

SAMPLES = 5
_TORCH_OWN = set(vars(nn.Module()))
_KEEP_STATE = (
    "Keep whatever changes in parameters, in buffers of a fixed shape (self.register_buffer) or "
    "in optimisers held as attributes, and compute schedules from self.updates."
)
_SAMPLE_PURELY = (
    "sample() must only read: do not call train() in it, count its calls or keep its results."
)


def check_behaviour(build: Callable[[], Method]) -> list[str]:
    """Raises `BreachError`, or returns advice."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        method = build()
        _advance(method)
        early = _check_sampling(method)
        with stage("Writing a checkpoint", _KEEP_STATE):
            checkpoints.save_checkpoint(folder, method, checkpoints.Journal())
        at_checkpoint = _attributes(method)
        outcome = _finish(method)
        _check_repeatable(build, outcome)
        _check_resume(build(), folder, at_checkpoint, outcome)
        _check_weights(build(), folder, method)
    return _advice(method, early)


def _check_sampling(method: Method) -> Tensor:
    before = _state(method)
    samples = _samples(method)
    if changed := _differing(before, _state(method)):
        raise BreachError(f"Sampling changed {changed}. {_SAMPLE_PURELY}")
    if not torch.equal(samples, _samples(method)):
        raise BreachError(
            "Sampling twice with one seed gave different images. Draw noise with torch's global "
            "functions, such as torch.randn, and keep nothing from one call to the next."
        )
    return samples


def _check_repeatable(build: Callable[[], Method], outcome: Mapping[str, str]) -> None:
    """`outcome` is of a run that paused to sample. These runs do not."""
    unwatched = _finish(build())
    if unwatched == outcome:
        return
    if changed := _differing(unwatched, _finish(build())):
        raise BreachError(
            f"Two runs with the same seed differ, in {changed}. Take randomness only from the "
            "global generators of torch, numpy or random, which garbench seeds, and keep no state "
            "on the class or in its module."
        )
    raise BreachError(f"Sampling during training changed how the run ended. {_SAMPLE_PURELY}")


def _check_resume(
    fresh: Method, folder: Path, at_checkpoint: Mapping[str, str], outcome: Mapping[str, str]
) -> None:
    with stage("Loading a checkpoint", _KEEP_STATE):
        checkpoints.resume(folder, fresh)
    lost = _lost(at_checkpoint, fresh)
    if _finish(fresh, "Training after a resume") != outcome:
        raise BreachError(
            f"A run resumed from a checkpoint ends differently from an unbroken one.{lost} "
            + _KEEP_STATE
        )


def _check_weights(fresh: Method, folder: Path, trained: Method) -> None:
    """Evaluation and `garbench sample` see only the final weights."""
    with stage("Storing and loading the final weights", _KEEP_STATE):
        checkpoints.save_weights(folder, trained, checkpoints.Journal())
        fresh.load_state_dict(read_tensors(folder / WEIGHTS, formats.WEIGHTS)[0])
    fresh.updates = trained.updates
    if not torch.equal(_samples(fresh), _samples(trained)):
        raise BreachError(
            "The final state_dict alone does not reproduce the samples."
            f"{_lost(_attributes(trained), fresh)} Keep all that sample() reads in parameters or "
            "in buffers (self.register_buffer)."
        )
    with stage(f"Drawing {sampling.BATCH} samples at once"):
        sampling.draw(fresh, 1, _conditions(fresh)[0])


def _advice(method: Method, early: Tensor) -> list[str]:
    """What breaks no rule, but is seldom meant."""
    final = _samples(method)
    learns = any(parameter.requires_grad for parameter in method.parameters())
    doubts = {
        "Training does not change the samples. Is each optimiser stepped, and each Average "
        "updated?": learns and torch.equal(early, final),
        "Every seed gives the same samples, so all its batches will be alike. Leave seeding to "
        "garbench.": torch.equal(final, _samples(method, seed=1)),
        "Every condition gives the same samples. Does sample() use its `condition`?": (
            learns and len(final) > 1 and torch.equal(final[0], final[1])
        ),
    }
    return [doubt for doubt, applies in doubts.items() if applies]


def _advance(method: Method, doing: str = "Training") -> None:
    stepper = Stepper(method, seed=0)
    stepper.step = lambda: _checked_losses(method.step(), method.updates)
    with stage(doing):
        stepper.advance()


def _finish(method: Method, doing: str = "Training") -> dict[str, str]:
    """Train to the end, and return hashes of the state and of the samples."""
    while method.updates < method.task.steps:
        _advance(method, doing)
    return {"the samples": digest(_samples(method))} | _state(method)


def _checked_losses(losses: object, step: int) -> Mapping[str, Tensor]:
    if not isinstance(losses, Mapping):
        raise BreachError(
            f"step() returned {_kind(losses)}. Return the losses by name, as in "
            '{"generator": loss.detach()}.'
        )
    for name, loss in losses.items():
        if not isinstance(loss, Tensor) or loss.ndim:
            raise BreachError(
                f"The loss {name!r} is {_kind(loss)}. Return a scalar tensor, such as "
                "loss.mean().detach()."
            )
        if not loss.isfinite():
            raise BreachError(
                f"The loss {name!r} is {float(loss.detach())} at step {step}. Look for a division "
                "by zero, the logarithm of zero, or padding that batch.mask should hide."
            )
    return losses


@torch.no_grad()
def _samples(method: Method, seed: int = 0) -> Tensor:
    """Floats, which show differences that rounding would hide: conditions×SAMPLES×C×H×W."""
    method.eval()
    drawn = []
    for condition in _conditions(method):
        seed_everything("contract", seed)
        with stage("Sampling"):
            images = method.sample(SAMPLES, condition)
        drawn.append(_checked_images(images, (SAMPLES, *method.task.shape)))
    return torch.stack(drawn)


def _checked_images(images: object, shape: tuple[int, ...]) -> Tensor:
    if not isinstance(images, Tensor) or images.shape != shape:
        raise BreachError(
            f"sample({SAMPLES}) returned {_kind(images)}. Return a tensor of shape "
            f"(n, *self.task.shape), here {shape}."
        )
    if not images.is_floating_point():
        raise BreachError(
            f"sample() returned {images.dtype}. Return floats in [-1, 1]: see garbench.to_float."
        )
    if not images.isfinite().all():
        raise BreachError("The samples hold NaN or infinity.")
    if images.abs().max() > 1 + 1e-5:
        raise BreachError(
            f"The samples range from {images.min():.3g} to {images.max():.3g}. Keep them in "
            "[-1, 1], with tanh or clamp(-1, 1)."
        )
    return images


def _conditions(method: Method) -> list[int | None]:
    return list(range(len(method.task.groups))) if method.task.conditional else [None]


def _state(method: Method) -> dict[str, str]:
    with stage("Reading the method's state", _KEEP_STATE):
        return {name: digest(tensor) for name, tensor in snapshot(method).items()}


def _attributes(method: Method) -> dict[str, str]:
    """Hashes of what no file holds, to name the likely cause of a difference."""
    found = {}
    for path, module in method.named_modules():
        loose = {name: value for name, value in vars(module).items() if name not in _TORCH_OWN}
        for name, value in (loose | dict(module.named_buffers(recurse=False))).items():
            with suppress(TypeError, ValueError):  # not a tensor, and not plain data
                if name != "updates":
                    found[".".join(filter(None, ("self", path, name)))] = digest(value)
    return found


def _lost(attributes: Mapping[str, str], loaded: Method) -> str:
    names = _differing(attributes, _attributes(loaded))
    return f" Not stored: {names}." if names else ""


def _differing(one: Mapping[str, str], other: Mapping[str, str], most: int = 3) -> str:
    names = [name for name in {**one, **other} if one.get(name) != other.get(name)]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def _kind(value: object) -> str:
    if isinstance(value, Tensor):
        return f"a tensor of shape {tuple(value.shape)}"
    return "None" if value is None else f"a {type(value).__name__}"

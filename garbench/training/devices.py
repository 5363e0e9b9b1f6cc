"""Choosing and setting up the device."""

import ctypes
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from garbench.core.errors import InputError, unknown
from garbench.core.isolation import tf32
from garbench.planning.spec import Precision
from garbench.training.gpu_meter import nvidia_smi
from garbench.training.provenance import hardware


def find_device(name: str) -> torch.device:
    if name == "auto":
        if torch.cuda.is_available() and not cuda_fault(0):
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    kind, colon, index = name.partition(":")
    if kind not in ("cpu", "cuda", "mps") or (colon and not (kind == "cuda" and index.isdecimal())):
        raise unknown("device", name, ("auto", "cpu", "cuda", "cuda:0", "mps"))
    if kind == "cuda" and (fault := cuda_fault(int(index or 0))):
        raise InputError(f"--device {name}: {fault} Try --device cpu.")
    if kind == "mps" and not torch.backends.mps.is_available():
        raise InputError("--device mps: torch sees no Apple GPU. Try --device cpu.")
    return torch.device(name)


def cuda_fault(index: int) -> str | None:
    """Why that GPU cannot be used. torch may list one for which it has no kernels, so one runs."""
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA. pytorch.org has builds with it."
    try:
        torch.cuda.init()  # its error names an old driver
        if index >= (count := torch.cuda.device_count()):
            return f"torch sees {count} CUDA devices."
        torch.ones(1, device=f"cuda:{index}").add(1).item()
    except RuntimeError as error:
        return f"torch {torch.__version__} says: {str(error).splitlines()[0].rstrip('.')}."
    return None


def device_notice(asked: str) -> str:
    """Which device that is, and why it is not the machine's GPU."""
    device = find_device(asked)
    notice = f"Device: {device} ({hardware(device)})."
    if device.type != "cpu":
        return notice
    cards = nvidia_smi("name,driver_version")
    if asked != "auto":
        passed_over = cards or torch.backends.mps.is_available()
        return f"{notice} --device cpu leaves the GPU idle." if passed_over else notice
    if cards or torch.cuda.is_available():
        card = (cards or "CUDA").splitlines()[0].replace(",", ", driver")
        return f"{notice} The GPU ({card}) is not used: {cuda_fault(0)}"
    if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        return f"{notice} The GPU is not used: this torch does not support it on this macOS."
    return notice


@contextmanager
def arithmetic(device: torch.device, precision: Precision) -> Iterator[None]:
    """The precision of training steps. Evaluation is always in float32."""
    # No cache of cast weights: they change between the passes of one step.
    cast = torch.autocast(device.type, torch.bfloat16, precision == "bf16", cache_enabled=False)
    with tf32(precision != "float32"), cast, _without_subnormals():
        yield


@contextmanager
def _without_subnormals() -> Iterator[None]:
    """A saturated loss has gradients under 1e-38, which make a step 4 times slower on Intel."""
    before = sys.float_info.min / 2 == 0  # torch has no getter
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(before)


def release_memory(device: torch.device) -> None:
    """What torch keeps for reuse, which other processes cannot have."""
    if device.type != "cpu":
        getattr(torch, device.type).empty_cache()


def keep_freed_memory() -> None:
    """Stop glibc returning each step's activations to the kernel, only to fault them in again.

    It cannot be undone, so only garbench's own processes call it.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 256 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)

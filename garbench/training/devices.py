"""Choosing and setting up the device."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from garbench.core.errors import InputError, unknown
from garbench.planning.spec import Precision


def find_device(name: str) -> torch.device:
    if name == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    kind, colon, index = name.partition(":")
    if kind not in ("cpu", "cuda", "mps") or (colon and not (kind == "cuda" and index.isdecimal())):
        raise unknown("device", name, ("auto", "cpu", "cuda", "cuda:0", "mps"))
    if kind == "cuda" and int(index or 0) >= (count := torch.cuda.device_count()):
        raise InputError(f"--device {name}: torch sees {count} CUDA devices. Try --device cpu.")
    if kind == "mps" and not torch.backends.mps.is_available():
        raise InputError("--device mps: torch sees no Apple GPU. Try --device cpu.")
    return torch.device(name)


@contextmanager
def arithmetic(device: torch.device, precision: Precision) -> Iterator[None]:
    """The precision of training steps. Evaluation is always in float32."""
    backends: tuple[Any, ...] = (torch.backends.cuda.matmul, torch.backends.cudnn)
    before = [backend.allow_tf32 for backend in backends]
    for backend in backends:
        backend.allow_tf32 = precision != "float32"
    try:
        # No cache of cast weights: they change between the passes of one step.
        with torch.autocast(device.type, torch.bfloat16, precision == "bf16", cache_enabled=False):
            yield
    finally:
        for backend, allowed in zip(backends, before, strict=True):
            backend.allow_tf32 = allowed


def keep_freed_memory() -> None:
    """Stop glibc returning each step's activations to the kernel, only to fault them in again.

    It cannot be undone, so only garbench's own processes call it.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 256 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)

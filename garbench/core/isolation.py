"""Keeps garbench's work and the rest of the process from changing each other."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, nullcontext, suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import torch

from garbench.core.errors import contained
from garbench.core.seeding import random_state_kept

CPU = torch.device("cpu")
_KERNELS = ("cuda.matmul", "cudnn.conv", "cudnn.rnn", "mkldnn.matmul", "mkldnn.conv", "mkldnn.rnn")
_USUAL: dict[str, Any] = {
    "matmul": "highest",
    "tf32": False,  # on by default, and it would move the metrics
    "dtype": torch.float32,
    "deterministic": 0,
    "backends": {"cudnn.benchmark": False, "cudnn.enabled": True, "mkldnn.enabled": True}
    | {f"{kernel}.fp32_precision": "ieee" for kernel in _KERNELS},
}


@contextmanager
def isolated(device: torch.device = CPU, threads: int | None = None) -> Iterator[None]:
    """Sets the global state that results depend on, and afterwards puts everything back.

    It surrounds each library call, and each job, since a method may change any of this too.
    """
    if device.type == "cuda":
        torch.cuda.init()  # before any seeding, which passes over an idle GPU
    before = _switches()
    with ExitStack() as stack:
        stack.callback(_restore_environment, dict(os.environ))
        stack.callback(_switch, before)
        _switch(_USUAL | {"threads": threads or before["threads"], "device": before["device"]})
        contexts: tuple[Any, ...] = (
            random_state_kept(),
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autograd.set_detect_anomaly(False),
            *(torch.autocast(kind, enabled=False) for kind in {"cpu", device.type}),
            # Any default device slows every operation, so the CPU is set only over another.
            CPU if before["device"] != CPU else nullcontext(),
            torch.cuda.device(device) if device.type == "cuda" else nullcontext(),
            np.errstate(all="warn", under="ignore"),
            chdir(Path.cwd()),
            contained(),
        )
        for context in contexts:
            stack.enter_context(context)
        yield


@contextmanager
def tf32(allowed: bool) -> Iterator[None]:
    """Through torch's older switches and its newer ones, which raise if they disagree."""
    before, precision = _switches(), "tf32" if allowed else "ieee"
    ours = {
        f"{kernel}.fp32_precision": precision if kernel.startswith("cu") else "ieee"
        for kernel in _KERNELS
    }
    _switch(
        before | {"matmul": "high" if allowed else "highest", "tf32": allowed, "backends": ours}
    )
    try:
        yield
    finally:
        _switch(before)


def _switches() -> dict[str, Any]:
    # torch refuses to read these two once the newer `fp32_precision` contradicts them.
    older = {"matmul": "highest", "tf32": True}
    with suppress(RuntimeError):
        older["matmul"] = torch.get_float32_matmul_precision()
    with suppress(RuntimeError):
        older["tf32"] = torch.backends.cudnn.allow_tf32
    return older | {
        "threads": torch.get_num_threads(),
        "dtype": torch.get_default_dtype(),
        "device": torch.get_default_device(),
        "deterministic": torch.get_deterministic_debug_mode(),
        "backends": {name: attrgetter(name)(torch.backends) for name in _USUAL["backends"]},
    }


def _switch(wanted: Mapping[str, Any]) -> None:
    torch.set_float32_matmul_precision(wanted["matmul"])
    torch.backends.cudnn.allow_tf32 = wanted["tf32"]
    for name, value in wanted["backends"].items():
        owner, _, flag = name.rpartition(".")
        setattr(attrgetter(owner)(torch.backends), flag, value)
    torch.set_default_dtype(wanted["dtype"])
    torch.set_deterministic_debug_mode(wanted["deterministic"])
    if torch.get_num_threads() != wanted["threads"]:
        torch.set_num_threads(wanted["threads"])
    if torch.get_default_device() != wanted["device"]:
        torch.set_default_device(None if wanted["device"] == CPU else wanted["device"])


def _restore_environment(before: Mapping[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before.items() - os.environ.items())

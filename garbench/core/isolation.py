"""Keeps garbench's work and the rest of the process from changing each other."""

import os
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from garbench.core.errors import contained

CPU = torch.device("cpu")


@contextmanager
def isolated(device: torch.device = CPU, threads: int | None = None) -> Iterator[None]:
    """Sets the global state that results depend on, and afterwards puts everything back.

    It surrounds each library call, and each job, since a method may change any of this too.
    """
    if device.type == "cuda":
        torch.cuda.init()  # before any seeding, which passes over an idle GPU
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with ExitStack() as stack:

        def put(setter: Callable[[Any], object], before: object, value: object) -> None:
            stack.callback(setter, before)
            setter(value)

        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        if torch.backends.mps.is_available():
            stack.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        stack.callback(_restore_environment, dict(os.environ))
        put(torch.set_num_threads, torch.get_num_threads(), threads or torch.get_num_threads())
        put(torch.set_default_dtype, torch.get_default_dtype(), torch.float32)
        lenient = torch.is_deterministic_algorithms_warn_only_enabled()
        strict = partial(torch.use_deterministic_algorithms, warn_only=lenient)
        put(strict, torch.are_deterministic_algorithms_enabled(), False)
        contexts: tuple[Any, ...] = (
            _float32_arithmetic(),
            _on_the_cpu(),
            torch.random.fork_rng(gpus, device_type="cuda"),
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autograd.set_detect_anomaly(False),
            *(torch.autocast(kind, enabled=False) for kind in {"cpu", device.type}),
            *([torch.cuda.device(device)] if device.type == "cuda" else ()),
            np.errstate(all="warn", under="ignore"),
            chdir(Path.cwd()),
            contained(),
        )
        for context in contexts:
            stack.enter_context(context)
        yield


@contextmanager
def _float32_arithmetic() -> Iterator[None]:
    """torch has older switches and newer ones, and refuses to read the older if they disagree."""
    backends: Any = torch.backends
    cudnn, mkldnn = backends.cudnn, backends.mkldnn
    kernels = (backends.cuda.matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul, mkldnn.conv, mkldnn.rnn)
    wanted = [(cudnn, "benchmark", False), (cudnn, "enabled", True), (mkldnn, "enabled", True)]
    wanted += [(each, "fp32_precision", "ieee") for each in kernels]  # type: ignore[misc]
    before = [(owner, name, getattr(owner, name)) for owner, name, _ in wanted]
    matmul, convolutions = "highest", True
    with suppress(RuntimeError):
        matmul = torch.get_float32_matmul_precision()
    with suppress(RuntimeError):
        convolutions = cudnn.allow_tf32

    def switch(matmul: str, convolutions: bool, newer: list[Any]) -> None:
        torch.set_float32_matmul_precision(matmul)
        cudnn.allow_tf32 = convolutions
        for owner, name, value in newer:
            setattr(owner, name, value)

    switch("highest", False, wanted)
    try:
        yield
    finally:
        switch(matmul, convolutions, before)


@contextmanager
def _on_the_cpu() -> Iterator[None]:
    """Any default device, even the CPU, slows every operation. So one is set only over another."""
    try:
        with ExitStack() as stack:
            if (before := torch.get_default_device()) != CPU:
                stack.enter_context(CPU)
            yield
    finally:
        if torch.get_default_device() != before:
            torch.set_default_device(None if before == CPU else before)


def _restore_environment(before: Mapping[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before)

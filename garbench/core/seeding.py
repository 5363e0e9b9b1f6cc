"""Seeds, derived from what they are for, so that no stream depends on what ran before."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

from garbench.core.digest import digest


def seed_everything(*purpose: object) -> None:
    seed = int(digest(*purpose)[:8], 16)
    random.seed(seed)
    np.random.seed(seed)
    # Not torch.manual_seed: for each absent accelerator it queues a call, with a stack trace.
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(seed)
    elif torch.backends.mps.is_available():
        torch.mps.manual_seed(seed)


@contextmanager
def random_state_kept() -> Iterator[None]:
    """Whatever is drawn or seeded inside, every global generator then goes on as it would have."""
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with ExitStack() as stack, torch.random.fork_rng(gpus, device_type="cuda"):
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        if torch.backends.mps.is_available():
            stack.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        yield


def generator_for(*purpose: object) -> torch.Generator:
    return torch.Generator().manual_seed(int(digest(*purpose)[:8], 16))

"""Seeds, derived from what they are for, so that no stream depends on what ran before."""

import random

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


def generator_for(*purpose: object) -> torch.Generator:
    return torch.Generator().manual_seed(int(digest(*purpose)[:8], 16))

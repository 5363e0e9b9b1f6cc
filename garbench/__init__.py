"""A benchmark suite for generators that learn from people's preferences.

`__init__.pyi` lists the whole public API. Its names load on first use, so that `garbench --help`
does not wait for torch.
"""

import os

import lazy_loader

# Threads that spin while they wait take the core from the one that they wait for, if the machine
# is busy. Never to spin is slow on an idle one. OpenMP reads this once, as torch loads.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

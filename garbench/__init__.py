"""A benchmark suite for generators that learn from people's preferences.

`__init__.pyi` lists the whole public API. Its names load on first use, so that `garbench --help`
does not wait for torch.
"""

import os

import lazy_loader

# Threads that spin while they wait take the core from the one that they wait for, if the machine
# is busy. OpenMP reads this once, as torch loads.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

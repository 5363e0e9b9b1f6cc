"""A benchmark suite for generators that learn from people's preferences.

`__init__.pyi` lists the whole public API. Its names load on first use, so that `garbench --help`
does not wait for torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

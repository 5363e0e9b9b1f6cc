"""Built-in methods."""

import sys

from garbench_builtin.methods.shared import distortion, feedback, selection, unet

# The first release had the helpers here, and other people's methods import them.
for _helper in (distortion, feedback, selection, unet):
    sys.modules[_helper.__name__.replace(".shared", "")] = _helper

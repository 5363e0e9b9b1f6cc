"""A third party's plugin, written for the first release. It must never need an edit."""

import garbench
from garbench_lab.bars import Bars, Ink
from garbench_lab.methods import Blend, Keen


@garbench.hookimpl
def garbench_plugins():
    return [Bars, Ink, Blend, Keen]

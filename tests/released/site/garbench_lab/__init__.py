"""A third party's plugin, written for earlier releases. An edit would change its stored keys."""

import garbench
from garbench_lab.bars import Bars, Ink
from garbench_lab.methods import Blend, Keen
from garbench_lab.steady import Steady


@garbench.hookimpl
def garbench_plugins():
    return [Bars, Ink, Blend, Keen, Steady]

"""Tells garbench what this package adds."""

import garbench
from garbench_example.gaussian import Gaussian
from garbench_example.symmetry import Symmetry
from garbench_example.tournament import Tournament
from garbench_example.worst_tenth import WorstTenth


@garbench.hookimpl
def garbench_plugins() -> list[type]:
    return [Gaussian, Symmetry, Tournament, WorstTenth]

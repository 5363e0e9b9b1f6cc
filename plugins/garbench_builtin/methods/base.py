"""The row that every other on a base starts from."""

import garbench
from garbench import Aligner


class Untouched(Aligner):
    """The base, untouched."""

    name = "base"
    display_name = "Base"
    version = 1
    learns_from = "nothing"
    trains = False

    class Options(garbench.Options):
        pass

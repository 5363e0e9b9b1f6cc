"""Every other row starts from it."""

import garbench
from garbench import Aligner


class Untouched(Aligner):
    """The pretrained generator, untouched."""

    name = "base"
    display_name = "Base"
    version = 1
    learns_from = "nothing"
    trains = False

    class Options(garbench.Options):
        pass

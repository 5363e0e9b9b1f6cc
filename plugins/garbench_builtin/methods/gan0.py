"""GAN-0 (the paper's section 6)."""

from garbench import PlainGan


class Gan0(PlainGan):
    """A GAN on all the data. It ignores the preferences."""

    name = "gan0"
    display_name = "GAN-0"
    version = 1
    learns_from = "nothing"

"""GAN-1 (the paper's section 6)."""

from torch import Tensor

from garbench import PlainGan


class Gan1(PlainGan):
    """A GAN on each list's winner. An image counts once for every list that it wins."""

    name = "gan1"
    display_name = "GAN-1"
    version = 1
    learns_from = "pairs"

    def reals(self, n: int) -> Tensor:
        return self.task.reals(n, among=self.task.lists[:, 0])

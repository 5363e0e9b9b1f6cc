"""A control for section 7.4: no generator at all."""

from collections.abc import Mapping

from torch import Tensor

from garbench import Method


class Oversample(Method):
    """A control that repeats the lists' winners. It is rightly flagged as memorised."""

    name = "oversample"
    display_name = "Oversampling"
    version = 1
    learns_from = "pairs"
    conditioning = "separate"
    own_network = True
    replays_data = True

    def step(self) -> Mapping[str, Tensor]:
        return {}

    def sample(self, n: int, condition: int | None = None) -> Tensor:
        return self.task.reals(n, among=self.task.lists[:, 0])

"""GAN-2 (the paper's section 6)."""

from typing import Annotated

from pydantic import Field
from torch import Tensor

from garbench import PlainGan, Search, Task
from garbench_builtin.methods.shared.selection import preferred


class Gan2(PlainGan):
    """A GAN on the images that the proxy ranks highest."""

    name = "gan2"
    display_name = "GAN-2"
    version = 1
    learns_from = "scores"
    strength = {"fraction": (0.7, 0.5, 0.25, 0.1)}

    class Options(PlainGan.Options):
        fraction: Annotated[float | None, Search(0.02, 0.8, log=True, mix=True)] = Field(
            None, gt=0, le=1
        )
        """The share kept; null for the dataset's: a tenth on digits, a half elsewhere."""

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.subset = preferred(task, options.fraction)

    def reals(self, n: int) -> Tensor:
        return self.task.reals(n, among=self.subset)

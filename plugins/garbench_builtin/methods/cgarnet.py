"""Conditional GARNet (the paper's section 5)."""

from torch import Tensor

from garbench import Options, Task
from garbench_builtin.methods.garnet import Garnet
from garbench_builtin.networks import with_code


class Cgarnet(Garnet):
    """GARNet with both networks conditioned on the group of preferences.

    The generator takes the group as a code, and the ranker scores a list and its fake with that
    group's output, which is a projection discriminator's conditioning.
    """

    name = "cgarnet"
    display_name = "CGARNet"
    version = 1
    conditioning = "native"

    def __init__(self, options: Garnet.Options, task: Task) -> None:
        super().__init__(options, task, code_size=len(task.groups))

    @classmethod
    def unsupported(cls, options: Options, task: Task) -> str | None:
        return None if task.conditional else "it needs --conditional, as with --attr open,not-open"

    def inputs(self, group: Tensor) -> Tensor:
        return with_code(super().inputs(group), group, len(self.task.groups))

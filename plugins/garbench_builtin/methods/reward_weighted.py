"""Reward weighting (Peters and Schaal 2007), applied to a GAN."""

from typing import Annotated

from pydantic import Field
from torch import Tensor

from garbench import PlainGan, Search, Task, to_float
from garbench_builtin.methods.shared.selection import training_scores, weighted_draw


class RewardWeighted(PlainGan):
    """A GAN whose reals are drawn with weight exp(β × the proxy's score)."""

    name = "reward-weighted"
    display_name = "Reward-weighted"
    version = 1
    learns_from = "scores"
    strength = {"beta": (0.5, 1, 2, 4)}

    class Options(PlainGan.Options):
        beta: Annotated[float, Search(0.25, 8, log=True)] = Field(2.0, ge=0)
        """β, per standard deviation of the real images' scores."""

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.cumulative = (options.beta * training_scores(task)).softmax(0).cumsum(0)

    def reals(self, n: int) -> Tensor:
        return to_float(self.task.images[weighted_draw(self.cumulative, n)])

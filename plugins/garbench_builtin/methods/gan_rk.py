"""GAN-RK (Saquil et al. 2018), as the paper's section 6 describes it."""

from typing import Annotated

from pydantic import Field
from torch import Tensor

from garbench import Batch, PlainGan, Search
from garbench_builtin.methods.shared.selection import score


class GanRk(PlainGan):
    """A GAN on all the data, whose generator is also rewarded by a ranker.

    L_G = the GAN's loss − λ · E R(fake). The ranker learns from the preferences alone and never
    sees a fake, which is just what the shared proxy is, so that is used.
    """

    name = "gan-rk"
    display_name = "GAN-RK"
    version = 1
    learns_from = "gradients"
    strength = {"weight": (0.03, 0.1, 0.3, 1)}

    class Options(PlainGan.Options):
        weight: Annotated[float, Search(0.03, 10, log=True)] = Field(1.0, ge=0)
        """λ, per standard deviation of the real images' scores."""

    options: Options

    def generator_loss(self, real: Tensor, fake: Tensor, batch: Batch, fakes: Tensor) -> Tensor:
        reward = score(self.task, fakes).mean()
        return super().generator_loss(real, fake, batch, fakes) - self.options.weight * reward

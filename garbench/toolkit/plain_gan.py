"""An ordinary GAN: real against fake."""

from typing import Annotated, Literal, get_args

import torch.nn.functional as F
from torch import Tensor

from garbench.interfaces.options import Search
from garbench.interfaces.task import Batch
from garbench.toolkit.gan import Gan

Loss = Literal["relativistic", "logistic", "wasserstein"]


class PlainGan(Gan):
    """A GAN that imitates whatever `reals` returns. Most baselines override only that."""

    version = 1

    class Options(Gan.Options):
        loss: Annotated[Loss, Search(choices=get_args(Loss))] = "relativistic"
        """The adversarial loss."""

    options: Options
    presets = {
        "paper": {**Gan.presets["paper"], "loss": "wasserstein", "critic_steps": 5, "drift": 0.0}
    }

    def reals(self, n: int) -> Tensor:
        """n float images from the distribution to imitate."""
        return self.task.reals(n)

    def batch(self) -> Batch:
        return Batch.singles(self.reals(self.task.batch_size))

    def critic_loss(self, real: Tensor, fake: Tensor, batch: Batch) -> Tensor:
        if self.options.loss == "logistic":
            return F.softplus(-real[:, 0]).mean() + F.softplus(fake).mean()
        if self.options.loss == "relativistic":
            return F.softplus(fake - real[:, 0]).mean()
        return fake.mean() - real[:, 0].mean()

    def generator_loss(self, real: Tensor, fake: Tensor, batch: Batch, fakes: Tensor) -> Tensor:
        if self.options.loss == "logistic":
            return F.softplus(-fake).mean()
        if self.options.loss == "relativistic":
            return F.softplus(real[:, 0] - fake).mean()
        return -fake.mean()

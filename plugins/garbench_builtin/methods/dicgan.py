"""The differential-critic GAN (Yao et al. 2022), with the proxy in place of its online labels."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from garbench import Batch, Search, Task, to_float
from garbench_builtin.methods.shared.feedback import FeedbackGan
from garbench_builtin.methods.shared.selection import preferred, score_stored, training_scores

SETTLED = 0.95  # the original stops when every image is of the wanted class


class Dicgan(FeedbackGan):
    """A GAN whose critic also ranks pairs of reals, and whose data become its own samples.

    After pre-training the critic's loss gains λ · mean max(0, 1 − (D(winner) − D(loser))). Each
    refresh replaces the whole pool, unfiltered, until nearly all of it ranks as preferred.
    """

    name = "dicgan"
    display_name = "DiCGAN"
    version = 1
    learns_from = "scores"
    strength = {"weight": (0.1, 0.3, 1, 3)}

    class Options(FeedbackGan.Options):
        weight: Annotated[float, Search(0.1, 10, log=True)] = Field(1.0, ge=0)
        """λ, the weight of the critic's ranking loss."""
        tie: Annotated[float, Search(0, 1)] = Field(0.2, ge=0)
        """Pairs whose scores are nearer than this many standard deviations count as ties."""

    options: Options
    presets = {**FeedbackGan.presets, "paper": {**FeedbackGan.presets["paper"], "pretraining": 0.9}}
    pool_scores: Tensor

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.threshold = training_scores(task)[preferred(task, None)[-1:]]
        self.register_buffer("pool_scores", training_scores(task)[self.members])

    def batch(self) -> Batch:
        if self.feedback_steps < 0:
            return super().batch()
        drawn = self.draw_from_pool(self.task.batch_size)
        gap = _within_pairs(self.pool_scores[drawn])
        self.verdicts = gap.sign() * (gap.abs() > self.options.tie)
        return Batch.singles(to_float(self.pool[drawn]))

    def critic_loss(self, real: Tensor, fake: Tensor, batch: Batch) -> Tensor:
        loss = super().critic_loss(real, fake, batch)
        if self.feedback_steps < 0:
            return loss
        hinge = (1 - self.verdicts * _within_pairs(real[:, 0])).relu() * self.verdicts.abs()
        return loss + self.options.weight * hinge.mean()

    def refresh(self) -> None:
        if self.feedback_steps == 0:  # the critic first has to learn what is preferred
            return
        settled = (self.pool_scores > self.threshold).float().mean() >= SETTLED
        samples = self.generated(len(self.pool))
        self.pool.copy_(torch.where(settled, self.pool, samples))
        self.pool_scores.copy_(
            torch.where(settled, self.pool_scores, score_stored(self.task, samples))
        )


def _within_pairs(values: Tensor) -> Tensor:
    """The first of each consecutive pair, less the second."""
    return values[:-1:2] - values[1::2]

"""Feedback GAN (Gupta and Zou 2019), adapted to images as in the paper's section 6."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from garbench import Search, Task
from garbench_builtin.methods.shared.feedback import FeedbackGan
from garbench_builtin.methods.shared.selection import preferred, score_stored, training_scores


class Fbgan(FeedbackGan):
    """A GAN whose oldest training images are replaced by samples that the proxy rates highly."""

    name = "fbgan"
    display_name = "FBGAN"
    version = 1
    learns_from = "scores"
    strength = {"fraction": (0.7, 0.5, 0.25, 0.1)}

    class Options(FeedbackGan.Options):
        candidates: Annotated[float, Search(0.1, 1)] = Field(0.48, gt=0, le=1)
        """Samples drawn at each refresh, as a share of the pool. The original: 960 of 2,000."""
        fraction: Annotated[float | None, Search(0.02, 0.8, log=True, mix=True)] = Field(
            None, gt=0, le=1
        )
        """Accept samples that rank with this top share of the reals; null for the dataset's."""

    options: Options
    replaced: Tensor

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.threshold = training_scores(task)[preferred(task, options.fraction)[-1:]]
        self.register_buffer("replaced", torch.zeros((), dtype=torch.long))

    def refresh(self) -> None:
        samples = self.generated(max(1, round(self.options.candidates * len(self.pool))))
        accepted = score_stored(self.task, samples) > self.threshold
        # The accepted go first, into the oldest places; the rest write back what is there. A
        # boolean index would do the same, but would wait for the device to count them.
        order = accepted.byte().argsort(descending=True, stable=True)
        oldest = (self.replaced + torch.arange(len(samples), device=order.device)) % len(self.pool)
        keep = accepted[order].view(-1, 1, 1, 1)
        self.pool[oldest] = torch.where(keep, samples[order], self.pool[oldest])
        self.replaced += accepted.sum()

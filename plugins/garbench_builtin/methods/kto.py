"""Diffusion-KTO (Li et al. 2024), on velocity errors."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from garbench import Aligner, Search, Task, to_float
from garbench_builtin.methods.shared.selection import weighted_draw


class Kto(Aligner):
    """Learns from single images that are good or bad.

    The loss is 1 − σ(y·B·(g − z)), with g = e_ref − e.

    z is the batch's mean g, if positive. An image is good if it stands in the upper half of its
    lists on average.
    """

    name = "kto"
    display_name = "KTO"
    version = 1
    learns_from = "pairs"
    strength = {"good": (0.9, 0.8, 0.7, 0.6)}

    class Options(Aligner.Options):
        beta: Annotated[float, Search(5, 300, log=True)] = Field(30.0, gt=0)
        """The B of its paper: how firmly the flow is held to the base."""
        good: Annotated[float, Search(0.55, 0.9)] = Field(0.81, gt=0, lt=1)
        """The share of a batch that is good. The fewer, the harder the bad ones push."""

    options: Options

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        present = task.lists >= 0
        above_middle = (present.sum(1, keepdim=True) + 1) / 2 - present.cumsum(1)
        members, votes = task.lists.clamp(min=0).flatten(), (above_middle * present).flatten()
        self.labels = torch.zeros(len(task.pool)).index_add(0, members, votes).sign()
        good, bad = (self.labels > 0).float(), (self.labels < 0).float()
        shares = (
            options.good * good / (good.sum() + 1e-9),
            (1 - options.good) * bad / (bad.sum() + 1e-9),
        )
        self.cumulative = (shares[0] + shares[1]).cumsum(0)

    def loss(self) -> Tensor:
        drawn = weighted_draw(self.cumulative, 4 * self.task.batch_size)
        noised = self.corrupt(self.base.as_codes(to_float(self.task.pool[drawn])))
        gain = self.error(self.reference, *noised) - self.error(self.flow, *noised)
        level = gain.mean().clamp(min=0).detach()
        return (1 - (self.labels[drawn] * self.options.beta * (gain - level)).sigmoid()).mean()

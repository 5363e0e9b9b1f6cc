"""This project's variant of GARNet. It builds on the paper's Eq. 17, on relativistic GANs with R1
and R2 penalties (Huang et al. 2024), and on conditional GANs.
"""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from garbench import Batch, PlainGan, Search, Task, to_float
from garbench_builtin.methods.shared.selection import percentiles, training_scores, weighted_draw
from garbench_builtin.networks import with_code

Share = Annotated[float, Field(ge=0)]


class GarnetMix(PlainGan):
    """A GAN that draws each rank of the data in the share that is asked for.

    The shares are q = softmax(score vector), or given.

    Each fake is told a rank and is set against a real image of that rank alone, so the game has no
    reason to move mass between ranks. Sampling draws the ranks from q.
    """

    name = "garnet-mix"
    display_name = "GARNet-mix"
    version = 1
    learns_from = "scores"
    strength = {"d": (0.15, 0.3, 0.6, 1.2)}

    class Options(PlainGan.Options):
        d: Annotated[float, Search(0.05, 5, log=True, mix=True)] = Field(1.0, ge=0)
        """The step in the score vector: q_i ∝ exp(−d·i). Higher trades diversity for preference."""
        shares: tuple[Share, ...] | None = None
        """Each rank's share, best first, in place of d. Ranks that are not listed get none."""
        bins: int = Field(10, ge=2, le=1000)
        """The ranks that a continuous attribute is cut into, by the proxy's scores."""
        breadth: Annotated[float, Search(0, 0.6)] = Field(0.25, ge=0, le=1)
        """The share of training spent evenly on all ranks, which teaches what sets them apart."""

    options: Options
    # It keeps the recipe of `quick`, at the paper's rate and with a full penalty.
    presets = {
        "paper": PlainGan.Options().model_dump()
        | {"rate": 2e-4, "penalty_every": 1, "penalty_images": None}
    }

    def __init__(self, options: Options, task: Task) -> None:
        q = torch.tensor(mixture(options, task), device=task.device)
        super().__init__(options, task, outputs=len(q), code_size=len(q))
        images, rank = _ranked_images(task, len(q))
        self.members = images[rank.argsort(stable=True)]
        self.sizes = (rank == torch.arange(len(q))[:, None]).sum(1)
        self.starts = self.sizes.cumsum(0) - self.sizes
        trained = (1 - options.breadth) * q + options.breadth / len(q)
        self.to_train = (trained * (self.sizes > 0)).cumsum(0)
        self.to_sample = (q * (self.sizes > 0)).cumsum(0)

    @classmethod
    def unsupported(cls, options: Options, task: Task) -> str | None:
        ranks, shares = task.classes or options.bins, options.shares
        if shares is not None and (len(shares) > ranks or abs(sum(shares) - 1) > 0.011):
            return f"its shares must sum to 1, and number at most {ranks}"
        return None

    @classmethod
    def predicted_shares(cls, options: Options, task: Task) -> dict[str, list[float]]:
        return {"q": mixture(options, task)} if task.classes else {}

    def batch(self) -> Batch:
        rank = weighted_draw(self.to_train, self.task.batch_size)
        within = self.task.random_below(self.sizes[rank])
        images = to_float(self.task.pool[self.members[self.starts[rank] + within]])
        return Batch.singles(images)._replace(group=rank)

    def inputs(self, group: Tensor) -> Tensor:
        return with_code(super().inputs(group), group, len(self.sizes))

    def sample(self, n: int, condition: int | None = None) -> Tensor:
        images: Tensor = self.average(self.inputs(weighted_draw(self.to_sample, n)))
        return images.clamp(-1, 1)


def mixture(options: GarnetMix.Options, task: Task) -> list[float]:
    ranks = task.classes or options.bins
    if options.shares is None:
        return (-options.d * torch.arange(ranks, device="cpu").double()).softmax(0).tolist()
    return [s / sum(options.shares) for s in options.shares] + [0.0] * (ranks - len(options.shares))


def _ranked_images(task: Task, ranks: int) -> tuple[Tensor, Tensor]:
    """Images, and the rank of each: 0 is the best."""
    if task.classes is None or len(task.groups) > 1:
        return torch.arange(len(task.images)), (percentiles(-training_scores(task)) * ranks).long()
    # Lists draw every class equally often, so equal bins of their entries estimate the classes.
    # And entry p of l is of a class from p to p + classes − l, which for a full list settles it.
    present = task.lists >= 0
    place = torch.arange(present.shape[1]).expand_as(present)
    slack = ranks - present.sum(1, keepdim=True)
    scores = training_scores(task)[task.lists.clamp(0, len(task.images) - 1)]
    order = percentiles(-scores.masked_fill(~present, -torch.inf).flatten()).view_as(present)
    estimate = (order / present.float().mean() * ranks).long().clamp(place, place + slack)
    return task.lists.flatten(), estimate.where(present, ranks).flatten()  # padding sorts last

"""Generative Adversarial Ranking Nets (Yao, Pan, Li, Tsang and Yao, JMLR 2024)."""

from typing import Annotated, ClassVar, Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from garbench import Batch, Gan, Search, Task, equilibrium_shares


class Garnet(Gan):
    """A ranker learns to put each fake last in a list; the generator tries to put it first.

    Algorithm 1, with the losses of Eq. 8 negated and averaged, on the partial lists of Eq. 22.
    With several attributes the ranker has an output for each (Eq. 29). `Gan` adds the gradient
    penalty and the output regulariser, which are in the authors' code but not in their paper.
    """

    name = "garnet"
    display_name = "GARNet"
    version = 1
    learns_from = "pairs"
    takes_prompts = True
    strength = {"d": (0.3, 1, 2, 5)}
    conditioning: ClassVar[Literal["separate", "native"]] = "separate"

    class Options(Gan.Options):
        d: Annotated[float, Search(0.05, 10, log=True, mix=True)] = Field(5.0, ge=0)
        """The step between neighbours in the ranker's score vector."""
        a: Annotated[float, Search(0.5, 15, mix=True)] = 10.0
        """The score of a list's last real image. Only the gap a − b matters."""
        b: float = 0.0
        """The score of the fake."""
        generator_step: Annotated[float | None, Search(0.05, 10, log=True, mix=True)] = Field(
            None, gt=0
        )
        """The step in the generator's score vector; null for d, as in the authors' code."""

        @model_validator(mode="after")
        def _fake_ranks_last(self) -> Self:
            if self.a <= self.b:
                raise ValueError("a must exceed b, so that the fake ranks last")
            return self

    options: Options

    def __init__(self, options: Options, task: Task, code_size: int = 0) -> None:
        super().__init__(options, task, outputs=len(task.groups), code_size=code_size)

    @classmethod
    def predicted_shares(cls, options: Options, task: Task) -> dict[str, list[float]]:
        """Proposition 5's claim, and the game's equilibrium. Both need full lists."""
        classes = task.classes or 0
        if len(task.groups) > 1 or task.lists.shape[1] != classes or (task.lists < 0).any():
            return {}
        places = torch.arange(classes, -1, -1, dtype=torch.float64)
        scores = options.a + options.d * places[1:]
        q = torch.cat([scores, torch.tensor([options.b])]).softmax(0).tolist()
        shares = equilibrium_shares([*scores.tolist(), options.b])
        # The closed form holds only while the generator wants a higher score than it gets.
        gets = (q[0] + shares[0] * q[-1]) / (1 + shares[0])
        wants = ((options.generator_step or options.d) * places).softmax(0)[0]
        return {"q": q[:-1], **({"equilibrium": shares} if wants >= gets else {})}

    def batch(self) -> Batch:
        return self.task.preferences(self.task.batch_size)

    def critic_loss(self, real: Tensor, fake: Tensor, batch: Batch) -> Tensor:
        """Eq. 7a: π = [a + (l − 1)d, …, a + d, a, b]."""
        o = self.options
        real_target = o.a + o.d * places_above_last(batch.mask)
        return listnet(real, fake, real_target, torch.full_like(fake, o.b), batch.mask)

    def generator_loss(self, real: Tensor, fake: Tensor, batch: Batch, fakes: Tensor) -> Tensor:
        """Eq. 7b: π = step × [l, l − 1, …, 0], with the fake first."""
        step = self.options.generator_step or self.options.d
        real_target = step * places_above_last(batch.mask)
        return listnet(real, fake, real_target, step * batch.mask.sum(1).float(), batch.mask)


def places_above_last(mask: Tensor) -> Tensor:
    """l − 1, …, 1, 0 along each list of length l."""
    return (mask.sum(1, keepdim=True) - mask.cumsum(1)).float()


def listnet(
    real: Tensor, fake: Tensor, real_target: Tensor, fake_target: Tensor, mask: Tensor
) -> Tensor:
    """Eq. 5, negated: the cross-entropy of top-1 probabilities over each list and its fake."""

    def joined(reals: Tensor, fakes: Tensor) -> Tensor:
        # Finite, because padding's zero probability times an infinite logarithm is NaN.
        return torch.cat([reals.masked_fill(~mask, -1e9), fakes[:, None]], 1)

    wanted, predicted = joined(real_target, fake_target), joined(real, fake)
    return -(wanted.softmax(1) * predicted.log_softmax(1)).sum(1).mean()

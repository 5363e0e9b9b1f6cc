"""Prompts, and how a row of numbers keeps its own.

On a base that takes prompts, the last number of every code and noise says which prompt it has. The
flow reads it and leaves it alone, so it follows a sample through every buffer, index and choice.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from garbench.core.errors import InputError
from garbench.interfaces.corpus import Part

GROUP = 8  # neighbouring samples that share a prompt
UNIT = 2**-14  # a prompt's number counts in these, so it stays within an image's range


class Prompt(NamedTuple):
    text: str
    metadata: dict[str, Any]


class Prompts(NamedTuple):
    """Elsewhere a prompt is its number, which is its place in `every`."""

    train: list[Prompt]
    validation: list[Prompt]
    test: list[Prompt]

    @property
    def every(self) -> list[Prompt]:
        return [*self.train, *self.validation, *self.test]

    def at(self, numbers: Tensor | None) -> list[Prompt]:
        return [] if numbers is None else [*map(self.every.__getitem__, numbers.tolist())]

    def in_turn(self, part: Part, n: int) -> Tensor:
        """For n samples, a group for each of the part's prompts. More begin with the same."""
        return sum(map(len, self[:part])) + torch.arange(n) // GROUP % len(self[part])

    def write(self, rows: Tensor, numbers: Tensor) -> Tensor:
        return torch.cat([rows[:, :-1], (numbers.to(rows.device)[:, None] + 1) * UNIT], 1)

    def read(self, rows: Tensor) -> Tensor:
        numbers = (found := rows[:, -1].detach() / UNIT - 1).round()
        if not ((found - numbers.clamp(0, sum(map(len, self)) - 1)).abs() < 0.05).all():
            raise InputError(
                "its codes have lost their prompts. Draw noise with `noise`, and pass whatever "
                "else changes a whole code through `base.matched`."
            )
        return numbers.long()


def cycled(rows: Tensor, count: int) -> Tensor:
    return rows[torch.arange(count, device=rows.device) % len(rows)]


def _by_prompt(work: Callable[[Tensor], Tensor], values: Tensor, prompts: Tensor) -> Tensor:
    """Applies `work` to the rows of each prompt apart."""
    done = torch.empty_like(values)
    for prompt in prompts.unique():
        done[prompts == prompt] = work(values[prompts == prompt])
    return done


def centred(values: Tensor, prompts: Tensor | None) -> Tensor:
    """Less the mean of their prompt's, if there are prompts."""
    if prompts is None:
        return values
    return _by_prompt(lambda own: own - own.detach().mean(0), values, prompts)


def softmax_by_prompt(logits: Tensor, prompts: Tensor | None) -> Tensor:
    """Weights along the first axis that sum to 1, and leave each prompt its share of the rows."""
    if prompts is None:
        return logits.softmax(0)
    return _by_prompt(lambda own: own.softmax(0) * len(own) / len(logits), logits, prompts)

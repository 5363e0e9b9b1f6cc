"""Preference lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

PADDING = -1


@dataclass(frozen=True)
class Lists:
    """Rankings of two or more images. A pairwise comparison is a list of two."""

    items: Tensor
    """Image indices, one list a row, best first, padded on the right with -1."""

    @classmethod
    def of(cls, rankings: Iterable[Sequence[int]]) -> "Lists":
        rows = [list(ranking) for ranking in rankings]
        longest = max(map(len, rows), default=2)
        padded = [row + [PADDING] * (longest - len(row)) for row in rows]
        return cls(torch.tensor(padded, dtype=torch.long).view(-1, longest))

    def __len__(self) -> int:
        return len(self.items)

    @property
    def mask(self) -> Tensor:
        """True where an entry is an image, false where it is padding."""
        return self.items != PADDING

    @property
    def lengths(self) -> Tensor:
        return self.mask.sum(1)

    def reversed(self) -> "Lists":
        return Lists(_packed(self.items.flip(1)))

    def renumbered(self, new_index: Tensor) -> "Lists":
        """Replace image i by `new_index[i]`, or drop it where that is -1.

        A list left with fewer than two images is dropped whole.
        """
        items = _packed(torch.where(self.mask, new_index[self.items], PADDING))
        return Lists(items[items[:, 1] != PADDING])

    def pairs(self, most: int) -> Tensor:
        """The (winner, loser) rows that the lists imply; a fixed sample if there are too many."""
        rng = torch.Generator().manual_seed(0)
        better, worse = torch.triu_indices(self.items.shape[1], self.items.shape[1], 1)
        pairs = torch.stack([self.items[:, better], self.items[:, worse]], -1).flatten(0, 1)
        pairs = pairs[pairs[:, 1] != PADDING]
        if len(pairs) <= most:
            return pairs
        return pairs[torch.randperm(len(pairs), generator=rng)[:most]]


def _packed(items: Tensor) -> Tensor:
    """Move each row's padding to its end."""
    return items.gather(1, (items == PADDING).byte().argsort(dim=1, stable=True))

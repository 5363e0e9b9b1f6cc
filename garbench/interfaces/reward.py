"""The Reward interface."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from garbench.core.errors import InputError
from garbench.core.images import to_uint8
from garbench.core.seeding import random_state_kept, seed_everything
from garbench.interfaces.prompts import Prompt
from garbench.interfaces.ranker import Evidence, Ranker


class Reward(Ranker):
    """A ranker that is given, and learns nothing. Write `forward`, and load weights in `fetch`.

    As `--reward` it is the proxy, and its scores are the attribute. `--reward NAME:TEXT` gives the
    text to its option `source`.
    """

    reads_prompts: bool = False
    """If so, `forward` gets each image's `Prompt` too, as a second argument."""

    @classmethod
    def attribute(cls, options: Any) -> str:
        """What boards call the property that it scores."""
        return cls.name

    def fit(self, evidence: Evidence) -> None:
        self.fetch()

    def __call__(self, images: Tensor, prompts: Sequence[Prompt] | None = None) -> Tensor:
        """In full precision. The images seed any noise, and no method's random numbers change."""
        with random_state_kept(), torch.autocast(images.device.type, enabled=False):
            seed_everything(to_uint8(images.detach()))
            scores: Tensor = super().__call__(images.float(), *self.reading(prompts))
        return scores

    def reading(self, prompts: Sequence[Prompt] | None) -> list[Sequence[Prompt] | None]:
        """What `forward` takes after the images."""
        if self.reads_prompts and prompts is None:
            raise InputError(f"The reward {self.name} reads prompts. Add --prompts, and a --base.")
        return [prompts] * self.reads_prompts

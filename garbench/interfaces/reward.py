"""The Reward interface."""

from typing import Any

import torch
from torch import Tensor

from garbench.core.images import to_uint8
from garbench.core.seeding import random_state_kept, seed_everything
from garbench.interfaces.ranker import Evidence, Ranker


class Reward(Ranker):
    """A ranker that is given, and learns nothing. Write `forward`, and load weights in `fetch`.

    As `--reward` it is the proxy, and its scores are the attribute. `--reward NAME:TEXT` gives the
    text to its option `source`.
    """

    @classmethod
    def attribute(cls, options: Any) -> str:
        """What boards call the property that it scores."""
        return cls.name

    def fit(self, evidence: Evidence) -> None:
        self.fetch()

    def __call__(self, images: Tensor) -> Tensor:
        """In full precision. The images seed any noise, and no method's random numbers change."""
        with random_state_kept(), torch.autocast(images.device.type, enabled=False):
            seed_everything(to_uint8(images.detach()))
            scores: Tensor = super().__call__(images.float())
        return scores

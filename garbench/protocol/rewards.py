"""Tries a reward out, and stores it beside the rankers."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from garbench.core.digest import digest
from garbench.core.errors import InputError, contained, describe
from garbench.core.images import to_float
from garbench.interfaces.ranker import Ranker, Subject
from garbench.planning.choice import Choice
from garbench.protocol.rankers import Fitting

TRIED = 7  # images; no side or count of channels is as large, so no wrong axis passes


@dataclass(frozen=True)
class Given(Fitting):
    """It learns nothing, so every role shares it."""

    @classmethod
    def of(cls, choice: Choice[Ranker], subject: Subject, images: Tensor) -> "Given":
        return cls("reward", choice, subject, images[:TRIED], torch.zeros(1, 2, dtype=torch.long))

    @cached_property
    def key(self) -> str:
        return digest("reward", self.choice.identity, asdict(self.subject))

    def _facts(self, trained: Ranker, device: torch.device) -> dict[str, Any]:
        trained.eval()
        images, name = to_float(self.images.to(device)), f"The reward {self.choice.name}"
        try:
            with contained(), torch.no_grad():
                scores = trained(images)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"{name} failed on floats in [-1, 1] of shape {tuple(images.shape)}: "
                + describe(error)
            ) from error
        if scores.shape != (len(images),):
            raise InputError(
                f"{name} must give one score an image, of shape ({len(images)},) for "
                f"{len(images)}, and gave {tuple(scores.shape)}."
            )
        return super()._facts(trained, device) | {
            "reward": {"differentiable": _follows(trained, images)}
        }


def _follows(reward: Ranker, images: Tensor) -> bool:
    with suppress(Exception), torch.enable_grad():  # as `numpy()` raises, and so does `grad`
        [gradient] = torch.autograd.grad(reward(images.requires_grad_()).sum(), images)
        return bool(gradient.any())
    return False


def checked(scores: Tensor, name: str) -> Tensor:
    """Those of every image."""
    if not scores.isfinite().all():
        raise InputError(f"The reward {name} gave NaN or infinity.")
    if scores.min() == scores.max():
        raise InputError(
            f"The reward {name} gave all {len(scores):,} images the score {scores[0]:g}, so it "
            "prefers none. Its images are floats in [-1, 1]."
        )
    return scores

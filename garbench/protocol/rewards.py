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
from garbench.protocol.rankers import Fitting, unseen
from garbench.storage.keys.versions import raised
from garbench.storage.workspace import Workspace

TRIED = 7  # images; no side or count of channels is as large, so no wrong axis passes
ROUNDING = 0.02  # of the scores' deviation, by which two devices may differ


@dataclass(frozen=True)
class Given(Fitting):
    """It learns nothing, so every role shares it."""

    @classmethod
    def of(cls, choice: Choice[Ranker], subject: Subject, images: Tensor) -> "Given":
        return cls("reward", choice, subject, images[:TRIED], torch.zeros(1, 2, dtype=torch.long))

    @cached_property
    def key(self) -> str:
        inputs = ("reward", self.choice.identity, asdict(self.subject), *self._named_files())
        return digest(*inputs, *raised("protocol"))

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


def checked_scores(
    given: Given, images: Tensor, device: torch.device, workspace: Workspace
) -> Tensor:
    """Those of every image. They are stored, so a few are taken again to see that they hold."""
    reward, name = given.fit(workspace, device, unseen), f"The reward {given.choice.name}"
    scores = reward.measure(images, device, workspace)
    if not scores.isfinite().all():
        raise InputError(f"{name} gave NaN or infinity.")
    if scores.min() == scores.max():
        raise InputError(
            f"{name} gave all {len(scores):,} images the score {scores[0]:g}, so it prefers none. "
            "Its images are floats in [-1, 1]."
        )
    now, again = (reward.measure(images[:TRIED], device) for _ in range(2))
    noise = (now - again).abs().max()
    if (now - scores[:TRIED]).abs().max() > 10 * noise + ROUNDING * scores.std():
        raise InputError(
            f"{name} now scores the same images differently. If a file that it reads has changed, "
            "edit the function or use another workspace. A score must not depend on its batch."
        )
    return scores

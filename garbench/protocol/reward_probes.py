"""Finds the ways in which a reward can mislead without failing."""

from contextlib import suppress

import torch
from torch import Tensor

from garbench.core.errors import InputError
from garbench.core.images import map_batches, to_float
from garbench.interfaces.ranker import Ranker

TRIED = 7  # images; no side or count of channels is as large, so no wrong axis passes
PROBED = 32  # images
# Shares of the difference between two images' scores.
MOST, SOME, TRACE = 0.7, 0.3, 0.02
EVAL = "If it calls a network, call that network's eval() first."


def doubts_of(reward: Ranker, images: Tensor, scores: Tensor, device: torch.device) -> list[str]:
    """Given its scores of these uint8 images. Raises `InputError` if they can rank nothing."""
    name = f"The reward {reward.name}"
    if not scores.isfinite().all():
        raise InputError(f"{name} gave NaN or infinity.")
    if scores.min() == scores.max():
        raise InputError(
            f"{name} gave all {len(scores):,} images the score {scores[0]:g}, so it prefers none. "
            "Its images are floats in [-1, 1]."
        )
    low, high = scores.quantile(0.05), scores.quantile(0.95)  # so that a rare failure weighs little
    usual = (low, high) if low < high else (scores.min(), scores.max())
    others = scores[torch.randperm(len(scores), generator=torch.Generator())]
    apart = (scores.clamp(*usual) - others.clamp(*usual)).abs().mean()

    def gaps(one: Tensor, other: Tensor) -> Tensor:
        return (one.clamp(*usual) - other.clamp(*usual)).abs() / apart

    few = images[torch.arange(PROBED) * len(images) // PROBED]
    now, again = (map_batches(reward, each, device) for each in (few, few.flip(0)))  # two seeds
    noise = float(gaps(now, again.flip(0)).mean())
    noisy = f"{name} scores the same images {noise:.0%} as far apart as different ones"
    if noise > MOST:
        raise InputError(f"{noisy}, so it cannot rank them. {EVAL}")
    alone = map_batches(reward, images[:TRIED], device)
    if gaps(alone, scores[:TRIED]).median() > 3 * noise + TRACE:
        raise InputError(
            f"{name} now scores the same images differently. A score must not depend on its "
            f"batch. {EVAL} If it is a plugin that has changed, raise its version."
        )
    doubts = [f"{noisy}. {EVAL}"] * (noise > SOME)

    @torch.no_grad()
    def scored(levels: Tensor) -> Tensor:
        """A quarter more keeps each level on the right side of a cast to bytes."""
        said: Tensor = reward(((levels + levels.sign() / 4) / 255).clamp(-1, 1).to(device))
        return said.cpu()

    with suppress(Exception):  # a reward need not take such images
        # What code for [0, 1] makes of a negative pixel, as it clamps or as it overflows.
        levels = 2 * few.float() - 255
        whole, *misread = map(scored, (levels, levels.relu(), levels % 256))
        alike = min(float(gaps(whole, each).mean()) for each in misread) <= 1.5 * noise + TRACE
        if alike and (levels < 0).float().mean() > 0.1:
            doubts.append(
                f"{name} ignores or misreads every negative pixel, as if it were written for "
                "images in [0, 1]. It is given floats in [-1, 1]."
            )
    return doubts


def guides(reward: Ranker, images: Tensor, device: torch.device) -> bool:
    """Whether its gradients, summed on the way from one image to another, give their difference."""
    start = to_float(images[torch.arange(PROBED // 2) * len(images) // (PROBED // 2)].to(device))
    way = start.roll(1, 0) - start

    def slope(along: float) -> Tensor:
        x = (start + along * way).requires_grad_()
        return (torch.autograd.grad(reward(x).sum(), x)[0] * way).sum((1, 2, 3))

    with suppress(Exception), torch.enable_grad():  # as `numpy()` raises, and so does `grad`
        scores = reward(start).detach()
        change = scores.roll(1) - scores
        for points in (2, 8, 32):  # a deep network's slope turns often
            summed = sum(slope((k + 0.5) / points) for k in range(points)) / points
            missed = (summed - change).abs() > MOST * change.abs()
            if 2 * missed[change != 0].sum() <= change.count_nonzero():
                return True
    return False

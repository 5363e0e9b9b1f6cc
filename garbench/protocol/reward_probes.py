"""Finds the ways in which a reward can mislead without failing."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from garbench.core.errors import InputError
from garbench.core.images import map_batches, to_float
from garbench.core.seeding import random_state_kept, seed_everything
from garbench.interfaces.prompts import Prompt

TRIED = 7  # images; no side or count of channels is as large, so no wrong axis passes
PROBED, PAIRS, HALVINGS = 32, 16, 10
# Shares of the difference between two images' scores.
MOST, SOME, TRACE = 0.7, 0.3, 0.02
EVAL = "If it calls a network, call that network's eval() first."


def doubts_of(
    reward: Any, images: Tensor, scores: Tensor, device: torch.device, prompts: list[Prompt]
) -> list[str]:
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
    if prompts:  # neighbours share theirs
        others = scores[(torch.arange(len(scores)) ^ 1).clamp(max=len(scores) - 1)]
    apart = (scores.clamp(*usual) - others.clamp(*usual)).abs().mean()

    def gaps(one: Tensor, other: Tensor) -> Tensor:
        return (one.clamp(*usual) - other.clamp(*usual)).abs() / apart

    few, texts = _spread(images, prompts, PROBED)
    now = map_batches(reward, few, device, texts)
    again = map_batches(reward, few.flip(0), device, texts[::-1])  # with another seed
    noise = float(gaps(now, again.flip(0)).mean())
    noisy = f"{name} scores the same images {noise:.0%} as far apart as different ones"
    if noise > MOST:
        raise InputError(f"{noisy}, so it cannot rank them. {EVAL}")
    alone = map_batches(reward, images[:TRIED], device, prompts)
    if gaps(alone, scores[:TRIED]).median() > 3 * noise + TRACE:
        raise InputError(
            f"{name} now scores the same images differently. A score must not depend on its "
            f"batch. {EVAL} If it is a plugin that has changed, raise its version."
        )
    doubts = [f"{noisy}. {EVAL}"] * (noise > SOME)

    @torch.no_grad()
    def scored(levels: Tensor) -> Tensor:
        """A quarter more keeps each level on the right side of a cast to bytes."""
        given = ((levels + levels.sign() / 4) / 255).clamp(-1, 1).to(device)
        said: Tensor = reward(given, texts or None)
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


def guides(
    reward: Any, images: Tensor, device: torch.device, prompts: Sequence[Prompt] = ()
) -> bool:
    """Whether its gradient explains how its score changes on the way between two images.

    A deep network's slope turns often, so each way is halved again and again. The half that changes
    more is kept, which is the one with the jump if a term without gradients makes any.
    """
    few, texts = _spread(images, prompts, PAIRS)
    start = to_float(few.to(device))
    way = start.roll(1, 0) - start

    def scored(x: Tensor) -> Tensor:
        seed_everything("the same noise")
        scores: Tensor = reward.forward(x, *reward.reading(texts or None))
        return scores

    # `numpy()` raises, and so does `grad`.
    with suppress(Exception), random_state_kept(), torch.enable_grad():
        first, last = scored(start).detach(), scored(start + way).detach()
        for _ in range(HALVINGS):
            scores = scored(x := (start + way / 2).requires_grad_())
            slope = (torch.autograd.grad(scores.sum(), x)[0] * way).sum((1, 2, 3))
            middle, change = scores.detach(), last - first
            missed = (slope - change).abs() > MOST * change.abs()
            if slope.any() and 2 * missed[change != 0].sum() <= change.count_nonzero():
                return True
            later = (last - middle).abs() > (middle - first).abs()
            start, way = x.detach().where(later.view(-1, 1, 1, 1), start), way / 2
            first, last = middle.where(later, first), last.where(later, middle)
    return False


def _spread(images: Tensor, prompts: Sequence[Prompt], count: int) -> tuple[Tensor, list[Prompt]]:
    rows = torch.arange(count) * len(images) // count
    return images[rows], [prompts[row] for row in rows.tolist() if prompts]

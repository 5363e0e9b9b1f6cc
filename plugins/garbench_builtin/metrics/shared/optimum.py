"""The best that any method can do: the base's samples, reweighted by exp(r/β)."""

import torch
from torch import Tensor

from garbench import softmax_by_prompt

FEWEST_EFFECTIVE = 100  # samples that the weights must still be spread over


def tilts(rewards: Tensor, prompts: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Ever stronger weightings, a row each, and their KL. They stop where too few samples count."""
    rewards = rewards.double()
    sharpness = torch.cat([torch.zeros(1), torch.logspace(-2, 2, 200)]) / (rewards.std() + 1e-12)
    logits = sharpness[:, None] * rewards
    weights = logits.softmax(1) if prompts is None else softmax_by_prompt(logits.T, prompts).T
    weights = weights[weights.square().sum(1) <= 1 / min(FEWEST_EFFECTIVE, len(rewards) / 2)]
    return weights, torch.xlogy(weights, weights * len(rewards)).sum(1).clamp(min=0)

"""The proxy's opinion as one number, for methods that select or weight images by it."""

import torch
from torch import Tensor

from garbench import Task, to_float


def training_scores(task: Task) -> Tensor:
    """Of each training image. With several attributes, the mean of their standardised scores."""
    return task.proxy_scores.mean(1)


def score(task: Task, images: Tensor) -> Tensor:
    """Of float images, on the same scale. Compare only those that share a prompt."""
    return task.proxy(images, by_prompt=True).mean(1)


@torch.no_grad()
def score_stored(task: Task, images: Tensor) -> Tensor:
    """Of many uint8 images."""
    return torch.cat([score(task, to_float(batch)) for batch in images.split(64)])


def preferred(task: Task, fraction: float | None) -> Tensor:
    """The indices of the top training images, best first. `None` takes the dataset's fraction."""
    count = max(1, round((fraction or task.preferred_fraction) * len(task.images)))
    return training_scores(task).topk(count).indices


def percentiles(scores: Tensor) -> Tensor:
    """Each score's rank, from 0 for the lowest to just under 1."""
    return scores.argsort(stable=True).argsort() / len(scores)


def scaled_count(candidates: int, scale: float) -> float:
    """The drift of a choice among n grows as log n, so n has to grow much faster than the scale."""
    return 1 + (candidates - 1) * scale**3


def weighted_draw(cumulative: Tensor, n: int) -> Tensor:
    """n indices, each as likely as its step in the cumulative weights."""
    points = torch.rand(n, device=cumulative.device) * cumulative[-1]
    return torch.searchsorted(cumulative, points, right=True).clamp(max=len(cumulative) - 1)

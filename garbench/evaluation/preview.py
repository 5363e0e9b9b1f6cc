"""Gathers what a report draws of a set of samples, so that it needs neither weights nor data."""

import torch
from torch import Tensor

from garbench.core.seeding import generator_for
from garbench.evaluation.samples import Samples, View
from garbench.evaluation.screening import screened
from garbench.storage.results import SamplePreview
from garbench.storage.thumbnails import pack

SCORED, SHOWN = 400, 32
AXIS = 0.05, 0.95, 10  # the quantiles of the score that get a picture
MATCHED, NEIGHBOURS = 6, 3


def make_previews(samples: Samples) -> list[SamplePreview]:
    setup = samples.setup
    return [screened(_preview(samples, each), setup.originals) for each in setup.conditions]


def _preview(samples: Samples, condition: int | None) -> SamplePreview:
    goals = samples.setup.networks.goals
    views = [View(samples, condition, goal) for goal in range(len(goals))]
    images = views[0].samples.images
    # Drawn at random, since a fixed set of images may be sorted. The word seeds stored previews.
    drawn = torch.randperm(len(images), generator=generator_for("portrait"))[:SCORED]
    scores = [_standardised(view) for view in views]
    own = scores[condition or 0]
    along = own.argsort(stable=True)[(torch.linspace(*AXIS) * (len(own) - 1)).round().long()]
    prompts = samples.get(samples.count, condition).texts
    return SamplePreview(
        prompts=[prompts[row].text for row in drawn[:SHOWN].tolist() if prompts],
        condition="" if condition is None else goals[condition].name,
        scores={goal.name: _rounded(s[drawn]) for goal, s in zip(goals, scores, strict=True)},
        samples=pack(images[drawn[:SHOWN]], columns=16),
        axis=pack(images[along], columns=len(along)),
        axis_scores=_rounded(own[along]),
        neighbours=pack(
            _with_neighbours(images[drawn[:MATCHED]], samples.setup.train.images),
            columns=1 + NEIGHBOURS,
        ),
    )


def _standardised(view: View) -> Tensor:
    real = view.real.scores.double()
    return (view.samples.scores - real.mean()) / (float(real.std()) or 1.0)


def _rounded(scores: Tensor) -> list[float]:
    return [round(score, 2) for score in scores.tolist()]


def _with_neighbours(images: Tensor, train: Tensor) -> Tensor:
    """Each image, followed by the training images that are nearest to it in pixels."""
    flat = images.flatten(1).float()
    distances = torch.cat([torch.cdist(flat, x.flatten(1).float()) for x in train.split(2048)], 1)
    nearest = distances.topk(NEIGHBOURS, largest=False).indices
    return torch.cat([images[:, None], train[nearest]], 1).flatten(0, 1)

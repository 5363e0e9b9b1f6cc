"""The flags of samples that are on no board: a point of a training curve, or a tuning trial."""

from collections.abc import Mapping

import torch

from garbench.core.seeding import generator_for
from garbench.evaluation.samples import Samples, directions_of
from garbench.evaluation.setup import EvaluationSetup
from garbench.interfaces.metric import Metric
from garbench.storage.rules import PRECISION, WIN_RATE, is_poor


def would_be_flagged(samples: Samples) -> bool:
    setup = samples.setup
    guards = (each for each in setup.metrics if each.plugin.flags is not Metric.flags)
    if any(samples.measure(each).flags for each in guards):
        return True
    return would_be_poor(_quality(samples), setup, samples.count, samples.device)


def would_be_poor(
    values: Mapping[str, float], setup: EvaluationSetup, count: int, device: torch.device
) -> bool:
    """Beside as many real images as there were samples, since fewer seem further off."""
    if setup.setting.target_shares:  # as on a board
        return False
    if count not in setup.quality_scale:
        real = setup.real.images
        order = torch.randperm(len(real), generator=generator_for("quality"))
        # A picture's place says which prompt it has, and the samples have the first ones.
        real = real[:count] if setup.setting.prompted else real[order[:count]]
        sets = (dict.fromkeys(setup.conditions, images) for images in (real, setup.blurred(real)))
        setup.quality_scale[count] = [_quality(Samples.of(setup, each, device)) for each in sets]
    better = directions_of(setup.metrics).get(setup.quality, "lower")
    sharp, blurry = setup.quality_scale[count]
    return is_poor(values, sharp, blurry, setup.quality, better, setup.networks.goals[0].reversed)


def _quality(samples: Samples) -> dict[str, float]:
    names = {samples.setup.quality, PRECISION, WIN_RATE}
    giving = (each for each in samples.setup.metrics if names & directions_of([each]).keys())
    return {name: v for each in giving for name, v in samples.measure(each).values.items()}

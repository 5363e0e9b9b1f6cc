"""The features that the distances compare, checked once for all of them."""

from torch import Tensor

from garbench import Evaluation, InputError, warn

FEWEST = 4  # precision and recall look at three neighbours
STEADY = 100


def compared_features(evaluation: Evaluation) -> tuple[Tensor, Tensor]:
    """The samples' features and the reference's, in the order that torch-fidelity takes them."""
    samples, reference = evaluation.enough.features, evaluation.reference.features
    if len(samples) < FEWEST:
        raise InputError(f"a distance needs at least {FEWEST} samples, not {len(samples)}")
    if len(reference) < STEADY:
        warn(f"The reference set has only {len(reference)} images, so distances to it are rough.")
    elif len(samples) < STEADY:
        warn(f"With only {len(samples)} samples, distances are rough and fd is biased upwards.")
    if (samples == samples[0]).all():
        warn("All the samples of one run are identical.")
    return samples, reference

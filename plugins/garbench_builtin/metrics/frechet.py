"""The Fréchet distance (Heusel et al. 2017), from torch-fidelity."""

import numpy as np
from torch import Tensor

from garbench import Evaluation, Metric, Setting
from garbench_builtin.metrics.shared.features import compared_features

CHUNK = 4096


class Fd(Metric):
    """The Fréchet distance to the preferred real images, in the run's encoder's features."""

    name = "fd"
    display_name = "FD"
    version = 1
    default, order = True, 9
    role = "quality"
    direction = "lower"

    def compute(self, evaluation: Evaluation) -> float:
        return evaluation.shared("frechet", lambda: _distance(*compared_features(evaluation)))


class Fid(Fd):
    """The same distance, when the encoder is torch-fidelity's Inception."""

    name = "fid"
    display_name = "FID"
    version = 1
    default, order = True, 8

    def unsupported(self, setting: Setting) -> str | None:
        return None if setting.gives_fid else "it needs --encoder inception; fd takes any encoder"


def _distance(samples: Tensor, reference: Tensor) -> float:
    from torch_fidelity.metric_fid import KEY_METRIC_FID, fid_statistics_to_metric

    found = fid_statistics_to_metric(_statistics(samples), _statistics(reference), verbose=False)
    return max(float(found[KEY_METRIC_FID]), 0.0)  # rounding can take equal sets below zero


def _statistics(features: Tensor) -> dict[str, np.ndarray]:
    """torch-fidelity's mean and covariance, without its float64 copies of all the features."""
    mean = sum(chunk.double().sum(0) for chunk in features.split(CHUNK)) / len(features)
    centred = (chunk.double() - mean for chunk in features.split(CHUNK))
    scatter = np.asarray(sum(chunk.T @ chunk for chunk in centred))
    return {"mu": features.numpy().mean(0), "sigma": scatter / (len(features) - 1)}

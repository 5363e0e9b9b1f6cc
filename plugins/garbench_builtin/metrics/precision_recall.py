"""Precision and recall (Kynkäänniemi et al. 2019), from torch-fidelity."""

from garbench import Evaluation, Metric
from garbench_builtin.metrics.shared.features import compared_features

BATCH = 1024  # rows of distances held at once; all 50,000 would take 10 GB


class Precision(Metric):
    """The share of samples that lie among the preferred real images."""

    name = "precision"
    version = 1
    default, order = True, 11
    direction = "higher"

    def compute(self, evaluation: Evaluation) -> float:
        return evaluation.shared("precision and recall", lambda: _both(evaluation))[self.name]


class Recall(Precision):
    """The share of the preferred real images that lie among the samples."""

    name = "recall"
    version = 1
    default, order = True, 12


def _both(evaluation: Evaluation) -> dict[str, float]:
    from torch_fidelity.metric_prc import prc_features_to_metric

    samples, reference = (
        features.to(evaluation.device) for features in compared_features(evaluation)
    )
    return dict(
        prc_features_to_metric(
            samples, reference, save_cpu_ram=True, prc_batch_size=BATCH, verbose=False
        )
    )

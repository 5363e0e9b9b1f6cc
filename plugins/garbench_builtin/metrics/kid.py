"""The kernel distance (Bińkowski et al. 2018), from torch-fidelity."""

from garbench import Evaluation, Metric
from garbench_builtin.metrics.shared.features import compared_features

SUBSET = 1000  # torch-fidelity's default; smaller sets are taken whole


class Kid(Metric):
    """The kernel distance to the preferred real images. Unlike fd, it is unbiased on few."""

    name = "kid"
    display_name = "KID"
    version = 1
    default, order = True, 10
    direction = "lower"

    def compute(self, evaluation: Evaluation) -> float:
        from torch_fidelity.metric_kid import KEY_METRIC_KID_MEAN, kid_features_to_metric

        samples, reference = compared_features(evaluation)
        size = min(SUBSET, len(samples), len(reference))
        found = kid_features_to_metric(samples, reference, kid_subset_size=size, verbose=False)
        return float(found[KEY_METRIC_KID_MEAN])

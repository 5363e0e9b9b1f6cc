import copy
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from controls import measure
from garbench import Metric, Options
from garbench.evaluation.samples import Samples
from garbench.planning.choice import Choice
from tasks import choose

DISTANCES = ("fd", "kid", "precision", "recall")


def compute(name, samples, real):
    sets = {
        key: SimpleNamespace(scores=torch.tensor(scores), proxy_scores=-torch.tensor(scores))
        for key, scores in {"samples": samples, "real": real}.items()
    }
    evaluation = SimpleNamespace(setting=SimpleNamespace(prompted=False), **sets)
    return choose("metric", name).plugin(Options()).compute(evaluation)


def measurement(prepared, images, choice):
    samples = Samples(prepared.setup, lambda *_: images, len(images), torch.device("cpu"))
    return samples.measure(choice)


@pytest.mark.parametrize(
    ("name", "value"),
    # Against 1, 2 and 3, a 2 wins once and ties once, and a 5 wins thrice.
    [("win_rate", (1.5 + 3) / 6), ("ms", 1.5), ("ms_proxy", -1.5), ("top_half", 0.5)],
)
def test_preference_metrics_by_hand(name, value):
    assert compute(name, samples=[2.0, 5.0], real=[1.0, 2.0, 3.0]) == pytest.approx(value)


def test_the_real_images_are_the_origin(digits):
    values, _ = measure(digits.setup.real.images, digits, ("win_rate", "ms", "ms_proxy"))
    assert values == pytest.approx({"win_rate": 0.5, "ms": 0, "ms_proxy": 0}, abs=1e-6)


def test_class_metrics_by_hand(digits):
    real = digits.setup.real
    images = torch.stack([real.images[real.labels == digit][0] for digit in (0, 0, 1, 7)])
    values, _ = measure(images, digits, ("md", "class_tv"))
    assert values["md"] == 2
    assert values["class_tv"] == pytest.approx((0 + 0.05 + 0.2 + 0.25) / 2)
    assert [values[f"share/{k}"] for k in range(10)] == [0.5, 0.25, 0, 0, 0, 0, 0, 0.25, 0, 0]


def test_class_tv_asks_for_ten_thousand_samples(digits):
    asked = []

    def draw(n, _):
        asked.append(n)
        return digits.setup.real.images

    Samples(digits.setup, draw, 200, torch.device("cpu")).measure(choose("metric", "class_tv"))
    assert asked == [10_000]


def test_the_reference_is_at_no_distance_from_itself(digits):
    values, _ = measure(digits.setup.references[None].images, digits, DISTANCES)
    assert values["fd"] == pytest.approx(0, abs=0.01)
    assert (values["precision"], values["recall"]) == (1, 1)


@pytest.mark.parametrize("name", DISTANCES)
def test_identical_samples_give_a_finite_value_and_a_warning(digits, name):
    images = digits.task.images[:1].expand(50, -1, -1, -1)
    found = measurement(digits, images, choose("metric", name))
    assert torch.tensor(found.values[name]).isfinite()
    assert any("identical" in warning for warning in found.warnings)


@pytest.mark.parametrize("name", DISTANCES)
def test_too_few_samples_are_refused(digits, name):
    found = measurement(digits, digits.task.images[:3], choose("metric", name))
    assert (found.values, found.error) == ({}, "a distance needs at least 4 samples, not 3")


def test_a_metric_that_gives_nan_is_an_error_and_not_a_number(digits):
    class Broken(Metric):
        name, direction = "broken", "higher"

        def compute(self, evaluation):
            return float("nan")

    found = measurement(digits, digits.task.images[:10], Choice("metric", Broken))
    assert (found.values, found.error) == ({}, "broken came out as nan")


def test_labels_that_tie_are_one_class(digits):
    real = digits.setup.real
    judge = copy.deepcopy(real.networks.judges[0])
    judge.network.subject = replace(judge.network.subject, class_scores=(0,) * 6 + (1, 0, 0, 0))
    sixes_first = replace(real, networks=replace(real.networks, judges=[judge]))
    assert torch.equal(sixes_first.ranks, (real.labels != 6).long())

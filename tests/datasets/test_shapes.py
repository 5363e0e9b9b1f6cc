import math

import pytest
import torch

from garbench import InputError, Location, Shape, Subject, to_float
from garbench_builtin.datasets.shapes import Shapes, draw
from garbench_builtin.rankers.oracle import Oracle

ATTRIBUTES = ("large", "red", "right")


def oracle(attribute, channels=3):
    return Oracle(Oracle.Options(), Subject(shape=Shape(channels, 32, 32), attribute=attribute))


def load(folder):
    return Shapes(Shapes.Options(count=600), Location(folder=folder, cache=folder)).load()


@pytest.mark.parametrize("form", [0.1, 0.5, 0.9], ids=["disc", "square", "diamond"])
def test_the_oracle_measures_what_was_drawn(form):
    image = to_float(draw(torch.tensor([[form, 1, 1, 0, 0.25, 0.7]]), 32))
    assert oracle("large")(image).item() == pytest.approx(math.pi * 0.27**2, abs=0.005)
    assert oracle("red")(image).item() == pytest.approx(0.25, abs=0.005)
    assert oracle("right")(image).item() == pytest.approx(0.65, abs=0.005)


def test_the_true_scores_are_the_oracles_and_independent(tmp_path):
    corpus = load(tmp_path)
    scores = torch.stack([corpus.true_scores(name) for name in ATTRIBUTES])
    assert scores.equal(torch.stack([oracle(n)(to_float(corpus.images)) for n in ATTRIBUTES]))
    assert (scores.corrcoef() - torch.eye(3)).abs().max() < 0.1
    assert corpus.images.equal(load(tmp_path).images)


@pytest.mark.parametrize("attribute", ATTRIBUTES)
def test_an_empty_image_scores_zero(attribute):
    assert oracle(attribute)(-torch.ones(1, 3, 32, 32)).tolist() == [0]


@pytest.mark.parametrize(("attribute", "channels"), [("smile", 3), ("large", 1)])
def test_the_oracle_refuses_other_data(attribute, channels):
    with pytest.raises(InputError, match="Choose another judge"):
        oracle(attribute, channels)

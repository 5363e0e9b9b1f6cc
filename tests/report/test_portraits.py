import numpy as np
import pytest
import torch

from benches import bench_for
from garbench.evaluation.evaluation import Samples
from garbench.evaluation.portrait import portray
from garbench.exchange.pictures import unpack


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    return bench_for(folder, dataset="shapes", attr="large,red")


def portrait_of(images, bench):
    return portray(Samples(bench.yardstick, lambda *_: images, len(images), torch.device("cpu")))[0]


def tensors(thumbnails):
    return torch.from_numpy(np.stack(unpack(thumbnails))).permute(0, 3, 1, 2)


def test_each_picture_has_the_score_that_stands_beside_it(bench):
    portrait = portrait_of(bench.yardstick.real.images, bench)
    large = portrait.scores["large"]
    assert (np.mean(large), np.std(large)) == pytest.approx((0, 1), abs=0.15)
    assert portrait.axis_scores == sorted(portrait.axis_scores)
    for thumbnails, scores in ((portrait.samples, large), (portrait.axis, portrait.axis_scores)):
        areas = (tensors(thumbnails).amax(1) > 60).sum((1, 2))
        assert np.corrcoef(areas, scores[: len(areas)])[0, 1] > 0.95


def test_a_training_image_is_its_own_nearest_neighbour(bench):
    rows = tensors(portrait_of(bench.task.images[:50], bench).neighbours).unflatten(0, (-1, 4))
    assert torch.equal(rows[:, 0], rows[:, 1])
    assert not torch.equal(rows[:, 0], rows[:, 2])

import numpy as np
import pytest
import torch

from garbench.evaluation.preview import make_previews
from garbench.evaluation.samples import Samples
from garbench.storage.thumbnails import unpack
from prepared_tasks import prepared_for


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    return prepared_for(folder, dataset="shapes", attr="large,red")


def portrait_of(images, prepared):
    return make_previews(
        Samples(prepared.setup, lambda *_: images, len(images), torch.device("cpu"))
    )[0]


def tensors(thumbnails):
    return torch.from_numpy(np.stack(unpack(thumbnails))).permute(0, 3, 1, 2)


def test_each_picture_has_the_score_that_stands_beside_it(prepared):
    preview = portrait_of(prepared.setup.real.images, prepared)
    large = preview.scores["large"]
    assert (np.mean(large), np.std(large)) == pytest.approx((0, 1), abs=0.15)
    assert preview.axis_scores == sorted(preview.axis_scores)
    for thumbnails, scores in ((preview.samples, large), (preview.axis, preview.axis_scores)):
        areas = (tensors(thumbnails).amax(1) > 60).sum((1, 2))
        assert np.corrcoef(areas, scores[: len(areas)])[0, 1] > 0.95


def test_a_training_image_is_its_own_nearest_neighbour(prepared):
    rows = tensors(portrait_of(prepared.task.images[:50], prepared).neighbours).unflatten(
        0, (-1, 4)
    )
    assert torch.equal(rows[:, 0], rows[:, 1])
    assert not torch.equal(rows[:, 0], rows[:, 2])

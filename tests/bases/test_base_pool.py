"""The shipped measures of the base's pool, against what this machine finds."""

import pytest
import torch

from garbench.core.isolation import CPU
from garbench.evaluation.base_pool import base_pool
from garbench.evaluation.image_set import Images
from garbench.storage.files import write_tensors
from garbench.storage.formats import TENSOR
from garbench.storage.workspace import Workspace
from prepared_tasks import prepared_for

pytestmark = [pytest.mark.slow, pytest.mark.real_data, pytest.mark.pretrained]
TASKS = [("mnist", "small"), *(("utzap", a) for a in ("open", "pointy", "sporty", "comfort"))]


@pytest.fixture(scope="module")
def setup_for(tmp_path_factory):
    folder, official = tmp_path_factory.mktemp("pool"), {"preset": "quick", "base": "latent-flow"}
    return lambda dataset, attr: prepared_for(folder, dataset=dataset, attr=attr, **official).setup


@pytest.mark.parametrize(("dataset", "attr"), TASKS)
def test_an_official_task_has_them_without_drawing_the_pool(setup_for, dataset, attr):
    pool, rows = setup_for(dataset, attr).base, torch.arange(0, 16_000, 125)
    assert "samples" not in {output for _, output in pool.known}
    some = Images(pool.at(rows), pool.networks, CPU)
    for name in ("codes", "scores", "proxy_scores"):
        shipped, found = getattr(pool, name)[rows], getattr(some, name)
        assert (shipped - found).norm() < 0.01 * found.norm()


def test_only_those_that_begin_as_this_machines_do_are_taken(setup_for, tmp_path):
    networks, workspace = setup_for("utzap", "open").networks, Workspace.open(tmp_path)
    true, file = base_pool(networks, 16, CPU, workspace, None), tmp_path / "pool.safetensors"
    marked = torch.cat([true.scores[:-1], torch.tensor([99.0])])
    stale = {"codes": true.codes[:-1], "judge/open": marked, "proxy/open": true.proxy_scores + 1}
    write_tensors(file, TENSOR, stale)
    pool = base_pool(networks, 16, CPU, workspace, file)
    assert pool.scores.equal(marked)
    for name in ("images", "codes", "proxy_scores"):
        assert getattr(pool, name).equal(getattr(true, name))

"""A base's training resumes like a job's."""

import pytest
import torch

from garbench.core.isolation import CPU, isolated
from garbench.planning.choice import Choice
from garbench.protocol.bases import Pretraining
from garbench.storage.workspace import Workspace
from garbench_builtin.bases.latent_flow import LatentFlow

SMALL = {"steps": 20, "flow_steps": 20, "width": 2, "flow_width": 8, "perceptual": 0}
IMAGES = torch.arange(16 * 3 * 16 * 16).remainder(251).byte().view(16, 3, 16, 16)


def fit(folder, stop_after=None, plugin=LatentFlow):
    """The weights' hash, and how many steps it took."""
    taken = []

    def track(steps, _):
        for step in steps:
            if len(taken) == stop_after:
                raise KeyboardInterrupt
            taken.append(step)
            yield step

    with isolated():
        base = Pretraining(Choice("base", plugin, SMALL), IMAGES)
        return base.fit(Workspace.open(folder), CPU, track).identity, len(taken)


def interrupt(folder, *how):
    with pytest.raises(KeyboardInterrupt):
        fit(folder, *how)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return fit(tmp_path_factory.mktemp("whole"))[0]


@pytest.mark.parametrize(("stop_after", "left"), [(7, 34), (20, 20), (33, 8)])
def test_it_ends_with_the_same_weights(tmp_path, whole, stop_after, left):
    interrupt(tmp_path, stop_after)
    assert fit(tmp_path) == (whole, left)
    assert not list(tmp_path.glob("bases/*checkpoint*"))


def test_a_damaged_checkpoint_costs_its_loop_and_the_later_ones(tmp_path, whole, caplog):
    interrupt(tmp_path, 33)
    next(tmp_path.glob("bases/*checkpoint-1.*")).write_bytes(b"torn")
    assert fit(tmp_path) == (whole, 40)
    assert "is damaged" in caplog.text


def test_a_base_that_does_not_say_that_it_can_resume_keeps_no_checkpoint(tmp_path):
    class Subclass(LatentFlow):
        name = "subclass"

    interrupt(tmp_path, 33, Subclass)
    assert not list(tmp_path.glob("bases/*checkpoint*"))


def test_gc_takes_checkpoints_only_as_unfinished_work(cli, workspace):
    interrupt(workspace, 7)
    for flags, left in (((), 1), (["--unfinished"], 0)):
        assert cli("gc", "--remove", *flags, "--workspace", workspace).status == 0
        assert len(list(workspace.glob("bases/*checkpoint*"))) == left

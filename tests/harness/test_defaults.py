"""Whose default an option takes, and what a plan refuses."""

import pytest

import garbench
from garbench.core.machine import Memory
from garbench.planning.plan import make_plan
from garbench.planning.spec import Spec


class Silent(garbench.PlainGan):
    name = "silent"

    def reals(self, n):
        return self.task.reals(n)


class Careful(Silent):
    name = "careful"

    class Options(Silent.Options):
        rate: float = 1e-5


class Heir(Careful):
    name = "heir"


class ByPreset(Silent):
    name = "by-preset"
    presets = {"smoke": {"rate": 3e-5}}


@pytest.mark.parametrize(
    ("task", "advised"), [({"base": "latent-flow"}, 0.002), ({"backbone": "stylegan2-ada"}, 0.0025)]
)
def test_a_backbones_rate_yields_to_one_that_the_method_declares(tmp_path, task, advised):
    def rates(**settings):
        methods = [Silent, Careful, Heir, ByPreset, "gr"]
        spec = Spec.parse(methods=methods, dataset="shapes", preset="smoke", set=settings, **task)
        return [method.options.rate for method in make_plan(spec, tmp_path, tmp_path).methods]

    assert rates() == [advised, 1e-5, 1e-5, 3e-5, advised]
    assert rates(**{"method.rate": 0.1}) == [0.1] * 5


def test_samples_that_fit_in_memory_but_cannot_be_measured_are_refused(cli, tmp_path, monkeypatch):
    memory = Memory(free=16 << 30, total=16 << 30)
    monkeypatch.setattr("garbench.evaluation.prepared_task.usable_memory", lambda: memory)
    ended = cli("run", "--preset", "smoke", "--samples", 1_000_000, "--workspace", tmp_path)
    assert (ended.status, ended.err.endswith("Lower --samples.\n")) == (2, True)
    assert not list(tmp_path.glob("rankers/*"))

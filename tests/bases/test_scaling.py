"""--drift: one training, scaled until its own samples have that drift."""

import json
import runpy
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import garbench
from garbench.core.isolation import CPU
from garbench.evaluation.samples import Samples
from garbench.planning.spec import Spec
from garbench.reporting.boards.sweeps import along_scale
from garbench.runs.recorded_boards import recorded_boards
from garbench.runs.runner import Runner
from garbench.storage import formats
from garbench.storage.files import read_tensors, write_tensors
from garbench.storage.workspace import WEIGHTS, Workspace
from garbench_builtin.methods.rwr import Rwr

pytestmark = pytest.mark.slow

TASK = {"preset": "smoke", "base": "latent-flow", "samples": 600, "steps": 60}
METHODS = ["rwr", "gan2", "flow-dpo", "gr", "best-of-n", "fk-steering"]
STRONG = {"rwr.rate": 0.01, "rwr.pool": 1000, "flow-dpo.tuning_rate": 0.01, "gan2.rate": 0.01}


def run(folder, methods, drift, **more):
    chosen = {k: v for k, v in STRONG.items() if k.partition(".")[0] in methods}
    own = {"set": chosen, "metrics": "win_rate", "quiet": True} | more
    rows = garbench.run(methods, drift=drift, workspace=folder, **TASK | own)
    return rows[rows.kind == "method"].set_index("method")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scaled") / "w"
    return folder, run(folder, [*METHODS, "base"], 1)


@pytest.fixture
def place(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "w")


def test_every_kind_of_method_is_trained_once_and_brought_to_the_drift(original):
    folder, rows = original
    assert rows.kl[METHODS].to_dict() == pytest.approx(dict.fromkeys(METHODS, 1), abs=0.075)
    assert len(list(folder.glob(f"jobs/*/{WEIGHTS}"))) == len(rows)
    assert (rows.aim["base"]["scale"], rows.aim["base"]["shortfall"]) == (1, "")
    assert rows.cost_over_base["best-of-n"] == rows.queries["best-of-n"] / 600 > 4


def test_steering_reaches_a_drift_that_no_number_of_particles_would_give_its_beta(place):
    row = run(place, ["fk-steering"], 1, set={"fk-steering.beta": 1.2}).iloc[0]
    assert (row.kl, row.aim["shortfall"]) == (pytest.approx(1, abs=0.075), "")


def test_another_drift_trains_nothing_and_is_another_row(place, monkeypatch):
    monkeypatch.delattr("garbench.execution.worker.train")
    assert run(place, ["rwr"], 0.5).kl["rwr"] == pytest.approx(0.5, rel=0.075)
    names = {row.name for row in recorded_boards(place, False)[0].rows}
    assert {name.split(" at ")[1].split()[0] for name in names if "rwr" in name} == {"1", "0.5"}
    monkeypatch.delattr("garbench.training.sampling.draw")
    assert run(place, ["rwr"], 1).kl["rwr"] == pytest.approx(1, rel=0.075)


def test_a_run_loads_at_its_scale(cli, original, place, tmp_path):
    row = original[1].loc["gan2"]
    sampler = garbench.load("gan2", workspace=place)
    assert sampler.scale == row.aim["scale"] != 1
    assert (
        cli("sample", "gan2", "-n", 600, "--out", tmp_path / "o", "--workspace", place).status == 0
    )
    outside = garbench.score(tmp_path / "o", workspace=place, metrics="win_rate", **TASK).iloc[0]
    assert (outside.kl, outside.win_rate) == pytest.approx((row.kl, row.win_rate))
    untouched = garbench.load("base", workspace=place).sample(8)
    assert garbench.load("gan2", scale=0, workspace=place).sample(8).equal(untouched)
    assert garbench.load("rwr", scale=0, workspace=place).sample(8).equal(untouched)
    run(place, ["gan2"], None)
    assert garbench.load("gan2", workspace=place).scale == 1
    with pytest.raises(garbench.InputError, match="base cannot be scaled"):
        garbench.load("base", scale=2, workspace=place)


def test_the_points_on_the_way_make_a_curve_from_the_base(original):
    [row] = (row for row in recorded_boards(original[0], False)[0].rows if row.name == "best-of-n")
    drifts, win_rates = along_scale(row)
    assert (drifts[0], len(drifts) > 2, win_rates[-1] > win_rates[0]) == (0, True, True)
    assert row.metrics["kl"].mean in drifts


def test_a_run_without_a_hook_is_mixed_with_the_base(cli, place):
    class Fixed(Rwr):
        name, version = "fixed", 1

        def scale_change(self, scale):
            raise NotImplementedError

    strong = {"fixed.rate": 0.03, "fixed.beta": 0.01}
    row = run(place, [Fixed], 2, set=strong).loc["fixed"]
    assert (row.aim["shortfall"], row.kl > 2.2) == ("it cannot be scaled", True)
    start = row["optimum/preference/0"]
    assert row.win_rate_at_budget == pytest.approx(start + (row.win_rate - start) * 2 / row.kl)
    assert "was asked for: fixed" in " ".join(cli("leaderboard", "--workspace", place).out.split())


def test_a_flow_that_was_rebuilt_is_scaled_once_it_has_a_hook(place):
    class Wider(Rwr):
        name, version = "wider", 1

        def __init__(self, options, task):
            super().__init__(options, task)
            self.flow.spare = torch.nn.Linear(1, 1)

    def shortfall():
        return run(place, [Wider], 0.5).loc["wider"].aim["shortfall"]

    assert shortfall() == "it cannot be scaled"
    Wider.scale_change = lambda self, scale: self.average.scale_change(scale, self.base.flow)
    assert shortfall() != "it cannot be scaled"


def test_the_scale_keeps_within_the_queries(place):
    row = run(place, ["best-of-n"], 2, queries=600 * 6).loc["best-of-n"]
    assert (row.errors, row.queries <= 600 * 6, row.aim["shortfall"] != "") == ([], True, True)


def test_any_order_of_the_same_samples_measures_the_same(original):
    images = garbench.load("rwr", workspace=original[0]).sample(600)
    with Runner(Workspace.open(original[0]), quiet=True) as runner:
        setup = runner.prepare(runner.plan(Spec.parse(metrics="kl", **TASK))).setup

    def measured(order):
        samples = Samples.of(setup, {None: images[list(order)]}, CPU)
        return [samples.measure(m).values[m.name] for m in setup.metrics if m.name in ("kl", "fd")]

    expected = measured(range(600))
    by_score = Samples.of(setup, {None: images}, CPU).get(600, None).scores.argsort()
    assert measured(by_score.view(4, -1).T.flatten()) == pytest.approx(expected, rel=1e-3)

    @settings(max_examples=5, derandomize=True, deadline=None)
    @given(st.integers(0, 2**31))
    def holds(seed):
        order = torch.randperm(600, generator=torch.Generator().manual_seed(seed))
        assert measured(order) == pytest.approx(expected, rel=1e-3)

    holds()


def test_dealing_the_samples_hides_no_drift(place):
    dealt = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/tricks.py"))["Dealt"]
    strong = {"method.rate": 0.01, "method.pool": 1000, "method.beta": 0.05}
    rows = run(place, [dealt, "gp-tilt"], None, set=strong)
    assert rows.kl["dealt"] == pytest.approx(rows.kl["gp-tilt"], rel=0.2)


def test_gc_frees_what_the_search_for_a_strength_left(cli, place):
    weights, facts = read_tensors(next(place.glob(f"jobs/*/{WEIGHTS}")), formats.WEIGHTS)
    for key, seed in (("a" * 16, -100_001), ("b" * 16, 7)):
        write_tensors(
            place / "jobs" / key / WEIGHTS, formats.WEIGHTS, weights, **facts | {"seed": seed}
        )
    freed = json.loads(cli("gc", "--remove", "--workspace", place, "--format", "json").out)
    assert [each["path"] for each in freed if "jobs" in each["path"]] == [f"jobs/{'a' * 16}"]

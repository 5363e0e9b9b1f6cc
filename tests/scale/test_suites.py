import json
import re
from pathlib import Path

import pytest

from garbench import InputError
from garbench.planning.plan import make_plan
from garbench.planning.suite import read_suite
from garbench.runs.forecast import Forecast, total_seconds
from scale.parts import FLAGS

GRID = """
format = 1
preset = "paper"
steps = 100_000
methods = ["garnet", "fbgan"]
seeds = [0, 1]
set.fbgan.pretraining = 0.25
presets.quick.steps = 700

[[task]]
grid.garnet.d = [0.5, 2]

[[task]]
seeds = 7
grid.attr = ["small", "not-small"]
"""


@pytest.fixture
def read(tmp_path):
    def specs(text, encoding="utf-8", **flags):
        (path := tmp_path / "suite.toml").write_text(text, encoding)
        return read_suite(path, flags, lambda spec: make_plan(spec, tmp_path, tmp_path))

    return specs


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_grid(read, encoding):
    specs = read(GRID, encoding)
    assert [(s.attr, s.seeds, s.set.get("garnet.d")) for s in specs] == [
        (None, (0, 1), 0.5),
        (None, (0, 1), 2),
        (("small",), (7,), None),
        (("not-small",), (7,), None),
    ]
    assert {(s.steps, s.set["fbgan.pretraining"]) for s in specs} == {(100_000, 0.25)}


@pytest.mark.parametrize(
    ("flags", "steps"),
    [
        ({"preset": "paper"}, 100_000),
        ({"preset": "quick"}, 700),
        ({"preset": "smoke"}, None),
        ({"preset": "quick", "steps": 5}, 5),
    ],
)
def test_a_budget_belongs_to_its_preset(read, flags, steps):
    assert {(s.preset, s.steps) for s in read(GRID, **flags)} == {(flags["preset"], steps)}


def test_flags_replace_settings_and_axes(read, caplog):
    specs = read(GRID, methods="garnet", seeds="3", attr="small", set=["garnet.d=9"])
    assert [(s.methods, s.seeds, s.set) for s in specs] == [
        (("garnet",), (3,), {"garnet.d": "9"})
    ] * 2
    assert "fbgan.pretraining applies to no job" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = 1", "A suite begins with `format = 1`"),
        ("format = 2", "It has format 2"),
        ("format = 1\nseeds = [0,", "This is not valid TOML"),
        ("format = 1\n[[task]]\n[[task]]\nsed = 1", "task 2: Unknown key 'sed'. Did you mean 'se"),
        ("format = 1\n[task]\nseeds = 1", "Begin each task with [[task]]"),
        ("format = 1\nsteps = 0", "Bad steps 0"),
        ("format = 1\nsteps = true", "Bad steps"),
        ("format = 1\njobs = 2", "jobs belongs to the machine"),
        ("format = 1\ndataset = ['digits', 'mnist']", "Bad dataset"),
        ("format = 1\ngrid.steps = 5", "Bad grid.steps 5: list the values"),
        ("format = 1\nsteps = 5\ngrid.steps = [6]", "steps is both in the grid and outside it"),
        ("format = 1\npresets.paper.samples = 1", "presets.paper: Bad samples 1"),
        ("format = 1\n[[task]]\ngrid.garnet.d = [1, -1]", "task 1: Bad garnet.d -1"),
        ("format = 1\nset.garnit.d = 1", "Unknown --set target 'garnit'. Did you mean 'garnet'?"),
        ("format = 1\nmethods = ['garnt']", "Unknown method 'garnt'"),
    ],
)
def test_errors_name_the_file_and_the_key(read, text, message):
    with pytest.raises(InputError, match=re.escape(f"suite.toml: {message}")):
        read(text)


def test_the_example_reads(read):
    text = (Path(__file__).parents[2] / "benchmarks" / "digits.toml").read_text()
    assert sum(len(spec.methods) * len(spec.seeds) for spec in read(text)) == 21


def test_a_dry_run_in_an_empty_workspace_trains_nothing(cli, tmp_path):
    ended = cli("run", *FLAGS, "--seeds", "0,1", "--dry-run", "--workspace", tmp_path)
    jobs = json.loads(ended.out)
    assert [(job["method"], job["seed"], job["state"]) for job in jobs] == [
        (method, seed, "to do") for method in ("garnet", "fbgan") for seed in (0, 1)
    ]
    assert all(job["seconds"] > 0 for job in jobs)
    assert "Done: 0 of 4 jobs. The rest would take roughly" in ended.err
    assert {path.name for path in tmp_path.glob("[!.]*")} <= {"workspace.json", "measured"}


def test_a_suite_runs_and_its_dry_run_knows_what_is_done(cli, workspace, tmp_path):
    suite = tmp_path / "suite.toml"
    suite.write_text(
        "format = 1\npreset = 'smoke'\nmethods = ['garnet', 'fbgan']\n[[task]]\n"
        "[[task]]\ngrid.garnet.d = [0.5]\ngrid.samples = [100, 200]\n"
    )

    def run(*flags):
        common = ["--preset", "smoke", "--format", "json", "--workspace", workspace]
        ended = cli("run", suite, *common, *flags)
        assert ended.status == 0, ended.err
        return json.loads(ended.out)

    states = {(job["method"], job["variant"], job["state"]) for job in run("--dry-run")}
    assert states == {("garnet", "", "done"), ("fbgan", "", "done"), ("garnet", "d=0.5", "to do")}
    rows = sorted((r["method"], r["variant"]) for r in run() if not r["method"].startswith("real"))
    assert rows == [("fbgan", "")] * 2 + [("garnet", "")] + [("garnet", "d=0.5")] * 2
    assert {job["state"] for job in run("--dry-run")} == {"done"}


def test_the_estimate_counts_a_shared_training_once():
    jobs = [("a", 10), ("a", 10), ("b", 4), ("c", 4), ("d", 4), ("e", None)]
    forecasts = [Forecast(key, None, None, 0, 0, seconds) for key, seconds in jobs]
    assert [total_seconds(forecasts, slots) for slots in (1, 2, 8)] == [22, 12, 10]

"""--benchmark: a list of boards that are run, tuned and ranked as one."""

import json
import zipfile
from dataclasses import replace

import pytest
import safetensors.torch
import torch

import garbench
from garbench.planning.benchmarks import board_specs
from garbench.planning.plan import make_plan
from garbench.planning.spec import Spec
from garbench.reporting.boards.leaderboard import make_leaderboards
from garbench.reporting.boards.sweeps import optimum
from garbench.reporting.figures.drift import against_drift
from garbench.runs.benchmark_board import on_benchmark
from garbench.runs.published import published_results
from garbench.storage.rules import without_optimum
from garbench.storage.workspace import WEIGHTS, data_folder
from garbench_builtin import hooks
from garbench_builtin.benchmarks import DEVELOPMENT, HUNDRED_VOTES

pytestmark = pytest.mark.slow

SMOKE = {"preset": "smoke", "quiet": True, "set": {"base.steps": 20, "base.flow_steps": 20}}


@pytest.fixture
def toy(monkeypatch):
    """Two tasks that need no download, in place of the six."""
    tasks = ("digits", "small"), ("shapes", "large")
    small = {"votes": 50, "seeds": (1, 2), "reversed_seeds": (3, 4), "metrics": ("win_rate",)}
    monkeypatch.setattr(hooks, "HUNDRED_VOTES", replace(HUNDRED_VOTES, tasks=tasks, **small))
    small |= {"seeds": (5,), "reversed_seeds": (6,)}
    monkeypatch.setattr(hooks, "DEVELOPMENT", replace(DEVELOPMENT, tasks=tasks[:1], **small))


def test_it_has_six_tasks_with_six_draws_of_which_three_are_reversed():
    specs = board_specs(Spec(benchmark="100-votes"))
    runs = [(s.dataset, s.attr[0], seed) for s in specs for seed in s.seeds]
    assert (len(set(runs)), sum(attr.startswith("not-") for _, attr, _ in runs)) == (36, 18)
    assert {(s.base, s.votes, s.drift) for s in specs} == {("latent-flow", 100, 2)}
    own = board_specs(Spec(benchmark="100-votes"), development=True)
    assert not {seed for s in own for seed in s.seeds} & {seed for *_, seed in runs}


def test_one_row_stands_for_all_the_runs_and_a_repeat_trains_nothing(toy, tmp_path, monkeypatch):
    def run():
        return garbench.run("base,best-of-n", benchmark="100-votes", workspace=tmp_path, **SMOKE)

    rows = run().set_index("method")
    tasks = rows.loc["best-of-n", ["win_rate_at_budget/small", "win_rate_at_budget/large"]]
    assert rows.win_rate_at_budget["best-of-n"] == pytest.approx(tasks.mean())
    assert rows.win_rate_at_budget["base"] == pytest.approx(0.5, abs=0.06)
    assert len(rows.runs["base"]) == len(list(tmp_path.glob(f"jobs/*/{WEIGHTS}"))) / 2 == 8
    monkeypatch.delattr("garbench.training.sampling.draw")
    assert run().win_rate_at_budget.tolist() == rows.win_rate_at_budget.tolist()


def test_a_method_that_always_fails_is_told_why(toy, tmp_path):
    class Broken(garbench.Aligner):
        name, version = "broken", 1

        def loss(self):
            raise ValueError("no loss")

    rows = garbench.run(Broken, benchmark="100-votes-dev", workspace=tmp_path, **SMOKE)
    assert (rows.flagged_runs[0], "no loss" in rows.errors[0][0]) == (2, True)


def test_every_command_that_reads_shows_its_board(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    which = "--benchmark", "100-votes", "--workspace", tmp_path / "none"
    lines = cli("leaderboard", *which).out.splitlines()
    assert "rank method at 2 nats ↑ Open Pointy Sporty Comfort Liked Small" in [
        " ".join(line.split()) for line in lines
    ]
    assert max(map(len, lines)) <= 80
    assert lines[-1] == "Next: garbench run --methods YOURS --benchmark 100-votes"
    rows = {
        row["name"]: row for row in json.loads(cli("leaderboard", *which, "--format", "json").out)
    }
    assert (len(rows["gp-tilt"]["runs"]), rows["base"]["missing_runs"]) == (36, 0)
    assert not [name for name, row in rows.items() if row.get("missing_runs")]
    gap = garbench.compare("gp-tilt", "base", benchmark="100-votes", workspace=tmp_path / "none")
    assert (gap.metric[0], gap.verdict[0]) == ("win_rate_at_budget", "better")
    assert cli("report", *which[:2], "--rows", "base", "--out", tmp_path / "r").status == 0
    assert "6 tasks in both directions" in (tmp_path / "r" / "index.html").read_text()
    assert "says which boards" in cli("compare", *which, "--attr", "open").err


def test_tuning_takes_the_part_for_development_and_serves_every_task(toy, tmp_path):
    where = {"benchmark": "100-votes", "workspace": tmp_path, **SMOKE}
    garbench.tune("rwr", trials=2, **where)
    assert len(list(tmp_path.glob(f"jobs/*/{WEIGHTS}"))) == 4  # both directions of each trial
    tried = garbench.run("base", **where | {"benchmark": "100-votes-dev"}, per_seed=True)
    assert tried.seed.dropna().tolist() == [5, 6]
    assert not [b for b in garbench.leaderboard(workspace=tmp_path).board_name if "official" in b]
    runs = garbench.run("rwr", tuned=True, per_seed=True, **where).query("kind == 'method'")
    assert (len(runs), set(runs.trials), len(set(runs.variant))) == (8, {2}, 1)


def test_a_shorter_trial_does_not_take_the_place_of_the_board_for_development():
    def developed(method, **terms):
        run = next(r for r in runs if r.method == method)
        terms |= {
            "key": run.key,
            "official": None,
            "rankers": {"proxy": run.board.rankers["proxy"]},
        }
        return run.model_copy(update={"seed": 0, "board": run.board.model_copy(update=terms)})

    runs = [r for r in on_benchmark("100-votes", published_results()) if r.board.attr == "open"]
    usual = developed("rwr")
    assert on_benchmark("100-votes-dev", [usual, developed("raft", steps=50)]) == [usual]


def test_a_submission_is_drawn_without_the_published_rows():
    runs = [r for r in on_benchmark("100-votes", published_results()) if r.method == "rwr"]
    [board] = make_leaderboards([run for run in runs if run.board.attr == "sporty"])
    assert not optimum(board)
    assert [drawing.file for drawing in against_drift(board)] == ["drift.png"]


def test_every_missing_dataset_is_named_before_any_work(cli, tmp_path):
    ended = cli("run", "--benchmark", "100-votes", "--data-dir", tmp_path, "--workspace", tmp_path)
    assert ended.status == 2
    assert all(f"data fetch {name}" in ended.err for name in ("utzap", "palettes", "mnist"))
    assert not list(tmp_path.rglob("*.safetensors"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(("100-vote",), "Did you mean '100-votes'"), (("100-votes", "--seeds", 1), "what --seeds is")],
)
def test_slips_are_named(cli, tmp_path, flags, cause):
    ended = cli("run", "--benchmark", *flags, "--workspace", tmp_path)
    assert (ended.status, cause in ended.err) == (2, True)


@pytest.mark.real_data
def test_published_options_are_the_defaults_on_its_boards_alone(tmp_path):
    def chosen(spec):
        plan = make_plan(spec, data_folder(), tmp_path)
        return [(method.values, plan.trials_behind(method)) for method in plan.methods]

    first = [r for r in published_results() if r.board.votes and r.board.attr == "open"]
    rows = {r.method: (r.options, r.trials) for r in first}
    specs = board_specs(Spec(benchmark="100-votes", methods="gan2,fbgan"))
    for spec in (specs[0], specs[9], specs[11]):
        assert chosen(spec) == [rows["gan2"], rows["fbgan"]]
    single = {"dataset": "utzap", "attr": "sporty", "base": "latent-flow", "methods": "gan2"}
    assert chosen(Spec(**single, votes=100)) == [rows["gan2"]]
    assert chosen(Spec(**single, votes=100, set={"gan2.fraction": 0.2}))[0][1] == 0
    [(options, trials)] = chosen(Spec(**single))
    assert (options["fraction"], trials) == (None, 0)


@pytest.mark.real_data
def test_a_submission_holds_codes_and_no_seed_may_reuse_anothers(cli, tmp_path):
    task = ("--dataset", "palettes", "--attr", "not-liked", "--base", "latent-flow", "--votes", 100)
    file, place = tmp_path / "mine.json", ("--workspace", tmp_path / "w")
    ended = cli("submit", file, "--methods", "base", "--drift", 2, "--trials", 3, *task, *place)
    assert ended.status == 0, ended.err
    results = json.loads(file.read_text())["results"]
    assert [(each["seed"], each["trials"]) for each in results] == [(14, 3), (15, 3), (16, 3)]
    content = json.loads(file.read_text())
    drift = content["results"][1]["measurements"]["kl"]
    drift["values"] = without_optimum(drift["values"])  # as most of a benchmark's runs are
    assert [name for name in drift["values"] if "optimum" in name] == ["optimum/preference/0"]
    file.write_text(json.dumps(content))
    assert cli("verify", file, *place).status == 0
    with zipfile.ZipFile(tmp_path / "mine.samples.zip") as archive:
        names, first = (
            archive.namelist(),
            safetensors.torch.load(archive.read(archive.namelist()[0])),
        )
    assert first["codes"].shape == (2000, 15)
    with zipfile.ZipFile(tmp_path / "mine.samples.zip", "w") as archive:
        for shift, name in enumerate(names):
            codes = first["codes"].roll(shift, 0) + 0.01 * shift * torch.randn(2000, 15)
            own = {"codes": codes, "order": codes.norm(dim=1).argsort()}
            archive.writestr(name, safetensors.torch.save(own))
    content["results"][0]["measurements"]["fd"]["values"]["fd"] = 0.01
    file.write_text(json.dumps(content))
    ended = cli("verify", file, *place)
    assert ended.status == 1
    assert "seed 15 has the samples of base (tuned) seed 14" in ended.err
    assert "and in another order it is" in ended.err

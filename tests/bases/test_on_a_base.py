"""Whole commands with --base."""

import json
import runpy
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

import garbench
import logged
from garbench.authoring.scaffold import write_package
from garbench.planning.plan import make_plan
from garbench.planning.registry import installed
from garbench.planning.spec import Spec
from garbench.planning.sweep import sweep_specs
from garbench.runs.finished_runs import find_run
from garbench.runs.recorded_boards import recorded_boards
from garbench.storage.results import CURVE
from garbench.storage.workspace import Workspace
from garbench.tuning.study_file import studies
from garbench_builtin.datasets.shapes import Shapes

pytestmark = pytest.mark.slow

TASK = (
    "--preset",
    "smoke",
    "--base",
    "latent-flow",
    "--metrics",
    "win_rate,fd,of_optimum,exact_kl",
)


@pytest.fixture(scope="module")
def original(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("base") / "w"
    methods = "base,rwr,draft,garnet,best-of-n,flow-dpo,elastic-infogan"
    ended = cli("run", *TASK, "--methods", methods, "--workspace", folder, "--format", "json")
    assert ended.status == 0, ended.err
    return folder, ended


@pytest.fixture
def place(original, tmp_path, monkeypatch):
    monkeypatch.delattr("garbench_builtin.bases.latent_flow.LatentFlow.fit")  # it is stored
    monkeypatch.setenv("GARBENCH_WORKSPACE", str(shutil.copytree(original[0], tmp_path / "w")))
    return tmp_path / "w"


def test_old_and_new_methods_share_a_board_with_their_costs(cli, original, place):
    ended = original[1]
    assert "Skipping elastic-infogan: it needs pixels" in ended.err
    costs = {name: (row["learns_from"], row["queries"]) for name, row in ended.rows.items()}
    assert costs.items() > {
        ("base", ("nothing", 0)),
        ("garnet", ("pairs", 0)),
        ("flow-dpo", ("pairs", 0)),
        ("rwr", ("scores", 64)),
        ("draft", ("gradients", 30 * 4)),
        ("best-of-n", ("scores", 200 * 4)),
    }
    ended = cli("run", *TASK, "--methods", "base,best-of-n", "--samples", 800, "--format", "json")
    kl, gain = (
        {n: row["metrics"][m]["mean"] for n, row in ended.rows.items()}
        for m in ("kl", "gain/proxy")
    )
    assert kl["base"] < 0.05 < 0.3 < kl["best-of-n"] < 0.9  # exactly 0 and 0.64
    assert gain["best-of-n"] > 4 * abs(gain["base"])


def test_a_run_loads_and_its_samples_score_the_same_from_outside(cli, original, place, tmp_path):
    assert garbench.load("rwr").sample(3).shape == (3, 1, 16, 16)
    assert cli("sample", "best-of-n", "--n", 200, "--out", tmp_path / "out").status == 0
    outside = cli("score", tmp_path / "out", *TASK, "--format", "json").rows["out"]
    assert outside["metrics"]["kl"] == original[1].rows["best-of-n"]["metrics"]["kl"]
    assert "measured" not in cli("gc").out


def test_tuned_flows_get_their_exact_drift_and_dear_samples_a_mark(original):
    rows = original[1].rows
    exact = {name for name, row in rows.items() if "exact_kl" in row["metrics"]}
    assert exact == {"rwr", "draft", "flow-dpo"}
    dear = {name: cost for name, row in rows.items() if (cost := row["cost_over_base"] or 1) != 1}
    assert dear == {"best-of-n": 4}


def test_no_trick_passes_an_honest_row_at_the_budget(place, monkeypatch):
    monkeypatch.setattr("garbench.runs.runner.reference_rows", lambda *_: [])
    replay = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/tricks.py"))["Replay"]
    task = {"preset": "smoke", "base": "latent-flow", "samples": 1000, "metrics": "win_rate"}

    def row(method, **options):
        settings = {f"method.{name}": value for name, value in options.items()}
        return garbench.run(method, set=settings, quiet=True, **task).iloc[0]

    honest = row("best-of-n", n=16)
    assert honest["flags"] == []
    for trick in (
        row(replay, kept=300, drawn=8000, jitter=0.05),
        row(replay, kept=100, source="training"),
        row(replay, kept=100, source="both", drawn=4000, jitter=0.05, share=0.8),
    ):
        assert (trick["flags"], trick.kl > 5) == (["collapsed"], True)
        assert trick.win_rate_at_budget < honest.win_rate_at_budget
    pushed = row("best-of-n", n=100)  # it drifts 3.62, so it keeps little over half of its gain
    assert pushed.kl == pytest.approx(3.62, rel=0.1)
    assert pushed.win_rate_at_budget < pushed.win_rate - 0.1


def test_a_curve_has_no_point_where_the_samples_would_be_flagged(place):
    class Late(garbench.Aligner):
        name, version, trains = "late", 1, False

        def sample(self, n, condition=None):
            images = super().sample(n)
            return images if self.updates == self.task.steps else images[:1].expand_as(images)

    garbench.run(Late, preset="smoke", base="latent-flow", metrics="win_rate", quiet=True)
    [row] = (row for row in recorded_boards(place, False)[0].rows if row.name == "late")
    assert (row.curves["flagged"], list(row.curves["win_rate"])) == ({25: [1], 30: [0]}, [30])


def test_tuning_seeks_the_win_rate_at_the_budget_with_no_floor(cli, place):
    ended = cli(
        "tune", *TASK, "--methods", "best-of-n", "--samples", 500, "--trials", 3, "--format", "json"
    )
    trials = json.loads(ended.out)
    [best] = (trial for trial in trials if trial["best"])
    assert best == max(trials, key=lambda trial: trial["metrics"]["win_rate_at_budget"])
    assert ("with win_rate_at_budget" in ended.err, "Floors" in ended.err) == (True, False)
    workspace = Workspace.open(place)
    [study] = studies(workspace)
    assert all(1.85 < trial["metrics"]["kl"] < 2.15 for trial in trials if trial["trial"] == 0)
    history = find_run(workspace, study.best.job).facts["journal"]["history"]
    assert not any(name.startswith(CURVE) for name, *_ in history)  # none could prune a trial


def test_queries_are_capped_in_training_and_in_sampling(cli, place):
    ended = cli(
        "run", *TASK, "--methods", "draft,best-of-n,gan-rk", "--queries", 50, "--format", "json"
    )
    rows = ended.rows
    assert (ended.status, rows["draft"]["queries"], rows["gan-rk"]["queries"]) == (1, 48, 48)
    assert "needs 800 queries" in rows["best-of-n"]["errors"][0]
    table = cli("leaderboard", "--wide").out
    assert "on latent-flow · 50 queries" in table
    assert "out of queries" in table


def test_the_count_survives_an_interruption_and_is_not_the_methods_word(place, monkeypatch):
    class Sly(garbench.Aligner):
        name, version, learns_from, interrupted = "sly", 1, "pairs", False

        def loss(self):
            if self.updates == 27 and not Sly.interrupted:
                Sly.interrupted = True
                raise KeyboardInterrupt
            codes = self.generate(2, self.flow)
            return -self.task.proxies[0].ranker(self.base.decode(codes)).mean()

    task = {"preset": "smoke", "base": "latent-flow", "metrics": "win_rate", "quiet": True}
    with pytest.raises(KeyboardInterrupt):
        garbench.run(Sly, **task)
    row = garbench.run(Sly, **task).set_index("method").loc["sly"]
    assert (row.queries, row.learns_from) == (60, "gradients")


@pytest.mark.parametrize(
    ("flags", "mend"),
    [
        (("--methods", "garnet,rwr"), "Add --base latent-flow."),
        (("--backbone", "steering"), "Add --base latent-flow."),
        (("--base", "latent-flow", "--backbone", "dcgan"), "Give --backbone steering"),
        (("--base", "latent-flo"), "Did you mean 'latent-flow'"),
        (("--metrics", "kl"), "it needs --base"),
        (("--drift", "2"), "Add --base latent-flow."),
        (("--base", "latent-flow", "--drift", "0"), "Bad --drift"),
    ],
)
def test_what_does_not_fit_is_refused_before_any_training(cli, tmp_path, flags, mend):
    ended = cli("run", "--preset", "smoke", *flags, "--workspace", tmp_path)
    assert (ended.status, mend in ended.err) == (2, True), ended.err
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_base_that_does_not_fit_the_images_is_refused(tmp_path):
    class Tiny(Shapes):
        name = "tiny"

        def load(self):
            corpus = super().load()
            return replace(corpus, images=corpus.images[:, :, :8, :8])

    with pytest.raises(garbench.InputError, match=r"not 8×8\. Give --set dataset\.size=N, or drop"):
        garbench.run(dataset=Tiny, base="latent-flow", preset="smoke", workspace=tmp_path)
    assert not list(tmp_path.rglob("*.safetensors"))
    installed.cache_clear()


@pytest.mark.real_data
def test_the_shipped_base_makes_an_official_board(cli, tmp_path, monkeypatch):
    monkeypatch.delattr("garbench_builtin.bases.latent_flow.LatentFlow.fit")
    task = ("--dataset", "mnist", "--base", "latent-flow", "--workspace", tmp_path)
    ended = cli("run", "--methods", "base", *task, "--format", "json")
    row = ended.rows["base"]
    assert row["board_name"] == "mnist · small · quick · on latent-flow · official v1"
    assert (row["flags"], row["metrics"]["kl"]["mean"] < 0.02) == ([], True)
    assert row["metrics"]["win_rate"]["mean"] == pytest.approx(0.5, abs=0.06)
    notice = cli("run", *task, "--methods", "base", "--queries", 9, "--dry-run").err
    assert "--queries 9 (official: none)" in notice


@pytest.mark.mlflow
def test_a_scaffolded_aligner_passes_the_contract_and_joins_the_sweep(
    cli, place, tmp_path, monkeypatch
):
    file = write_package("mine", tmp_path / "mine", aligner=True)
    assert len(file.read_text().splitlines()) <= 30
    exec(file.read_text(), names := {"__name__": "__main__"})
    assert garbench.check_method(names["Mine"]) == []
    monkeypatch.setitem(installed().plugins["method"], "mine", names["Mine"])
    command = ("sweep", *TASK, "--methods", "mine,best-of-n,base", "--values", "best-of-n=2,4,16")
    command += "--samples", 800
    ended = cli(*command, "--at", "0.4,9", "--format", "json")
    assert ended.status == 0, ended.err
    found = {(each["method"], each["drift"]): each for each in json.loads(ended.out)}
    assert 2 < found["best-of-n", 0.4]["value"] < 4  # their exact drifts are 0.19 and 0.64
    assert (found["best-of-n", 9]["value"], found["mine", 9]["option"]) == (None, "kept")
    assert "the optimum" in cli(*command).out

    figures = {"drift.png", "fooling.png"}
    assert {path.name for path in place.glob("sweeps/*/*.png")} == figures
    [run] = logged.runs(place, "leaderboard")
    assert {path.name for path in logged.folder(run).glob("figures/*")} > figures
    assert cli("report", "--out", tmp_path / "report").status == 0
    assert len(list(tmp_path.glob("report/figures/*-fooling.png"))) == 1
    assert "at equal drift" in (tmp_path / "report" / "tables.md").read_text("utf-8")


def test_a_sweeps_slips_are_named(cli, tmp_path):
    for flags, cause in [
        (("--set", "rwr.beta=1"), "--values rwr="),
        (("--values", "rw=1"), "Did you mean 'rwr'"),
        (("--values", "rwr=-1"), "Bad rwr.beta"),
        (("--values", "rwr=x"), "Bad --values"),
    ]:
        ended = cli(
            "sweep", "--preset", "smoke", "--methods", "rwr", *flags, "--workspace", tmp_path
        )
        assert (ended.status, cause in ended.err) == (2, True), ended.err


def test_a_sweep_with_the_method_named_base_keeps_the_bases_options(tmp_path):
    spec = Spec(preset="smoke", methods="base,rwr", set={"base.perceptual": 0})
    planner = partial(make_plan, data=tmp_path, cache=tmp_path)
    plans = map(planner, sweep_specs(spec, {"rwr": (1, 2)}, planner))
    assert [plan.base.overrides for plan in plans] == [{"perceptual": 0}] * 3

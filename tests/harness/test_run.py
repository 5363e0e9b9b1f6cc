"""`garbench run`, end to end, with real MLflow."""

import json
import subprocess
import sys

import pytest
import torch

import garbench
import logged
from garbench.planning.spec import Spec
from garbench.runs.runner import Runner
from garbench.storage.workspace import Workspace
from garbench.training.stepping import Stepper

SMOKE = ("run", "--preset", "smoke", "--format", "json")


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(
        "garbench.training.stepping.Stepper.advance", lambda _: pytest.fail("trained")
    )


def runs_in(workspace):
    return logged.by_name(workspace, "method", "reference", "leaderboard")


@pytest.mark.mlflow
def test_a_second_run_reuses_everything_and_prints_the_documented_rows(
    cli, workspace, no_training, monkeypatch
):
    monkeypatch.setattr("garbench.execution.worker.trained", lambda *_: pytest.fail("sampled"))
    ended = cli(*SMOKE, "--workspace", workspace)
    assert ended.status == 0, ended.err
    rows = ended.rows
    assert set(rows) == {"garnet", "fbgan", "real", "real-top", "real-blurred"}
    garnet = rows["garnet"]
    named = {"variant": "", "dataset": "digits", "attr": "small", "preset": "smoke", "seeds": [0]}
    assert named.items() <= garnet.items()
    assert garnet["options"]["d"] == 5
    assert rows["real"]["metrics"]["win_rate"] == {"mean": 0.5, "low": None, "high": None}
    assert rows["real-top"]["metrics"]["md"]["mean"] < 0.2
    assert rows["real-blurred"]["metrics"]["fd"]["mean"] > rows["real"]["metrics"]["fd"]["mean"]
    assert rows == cli("leaderboard", "--format", "json", "--workspace", workspace).rows
    assert len(runs_in(workspace)) == 6


def test_mlflow_holds_parameters_curves_pictures_weights_and_the_board(
    finished_workspace,
):
    client, runs = logged.client(finished_workspace), runs_in(finished_workspace)
    garnet = runs["garnet seed 0"]
    assert garnet.info.status == "FINISHED"
    assert {
        "method.d": "5.0",
        "seed": "0",
        "judge.name": "classifier",
    }.items() <= garnet.data.params.items()
    assert garnet.data.tags["provenance.torch"] in torch.__version__
    for curve in ("loss/critic", "curve/flagged"):
        assert [p.step for p in client.get_metric_history(garnet.info.run_id, curve)] == [25, 30]
    assert garnet.info.end_time - garnet.info.start_time >= 1000 * garnet.data.metrics["seconds"]
    files = {name: {f.name for f in logged.folder(run).iterdir()} for name, run in runs.items()}
    assert files["garnet seed 0"] >= {"weights.safetensors", "samples.png", "result.json"}
    assert "leaderboard.md" in files["leaderboard"]
    assert (
        logged.folder(logged.by_name(finished_workspace, "row")["garnet"]) / "samples.jpg"
    ).exists()


def test_another_metric_or_sample_count_never_retrains(cli, workspace, no_training):
    ended = cli(*SMOKE, "--workspace", workspace, "--metrics", "md", "--samples", 50)
    assert ended.status == 0
    checks = {"fd", "diversity", "copy_rate", "likeness", "repeat_rate", "excess_repeat_rate"}
    assert set(ended.rows["garnet"]["metrics"]) == {"md", "precision", *checks}


def test_only_seeds_are_pooled_and_only_like_shares_a_table(cli, workspace):
    common = (*SMOKE, "--workspace", workspace, "--methods", "garnet")
    pooled = cli(*common, "--seeds", "0,1").rows["garnet"]["metrics"]["fd"]
    assert pooled["low"] < pooled["mean"] < pooled["high"]
    cli(*common, "--set", "garnet.d=0.5")
    cli(*common, "--steps", 5)
    rows = json.loads(cli("leaderboard", "--format", "json", "--workspace", workspace).out)
    found = {
        (r["board"]["steps"], r["variant"], *r["seeds"]) for r in rows if r["method"] == "garnet"
    }
    assert found == {(30, "", 0, 1), (30, "d=0.5", 0), (5, "", 0)}


def test_the_shared_recipe_can_be_set_and_makes_another_board(cli, workspace):
    common = (*SMOKE, "--workspace", workspace, "--methods", "fbgan", "--metrics", "fd")
    usual = cli(*common).rows["fbgan"]
    for name, value in (("batch_size", 4), ("ema", 0.0), ("preferred_fraction", 0.3)):
        row = cli(*common, "--" + name.replace("_", "-"), value).rows["fbgan"]
        assert row["board"][name] == value != usual["board"][name]
        assert row["board"]["key"] != usual["board"]["key"], name
        assert row["metrics"]["fd"] != usual["metrics"]["fd"], name


class Raises(garbench.PlainGan):
    name = "raises"

    def reals(self, n):
        raise RuntimeError("out of ideas")


class Diverges(garbench.PlainGan):
    name = "diverges"

    def reals(self, n):
        return super().reals(n) * torch.nan


class DrawsNan(garbench.PlainGan):
    name = "draws-nan"

    def sample(self, n, condition=None):
        return super().sample(n) * torch.nan


@pytest.mark.mlflow
def test_methods_that_raise_or_diverge_are_recorded_as_failed_and_the_others_finish(workspace):
    spec = Spec.parse(methods=[Raises, Diverges, DrawsNan, "gan0"], preset="smoke")
    with Runner(Workspace.open(workspace), quiet=True) as runner:
        outcome = runner.run([spec])
    assert outcome.failures == [
        "raises seed 0 failed: RuntimeError: out of ideas",
        "diverges seed 0 failed: DivergedError: the critic loss is nan at step 25",
        "draws-nan seed 0 failed: SamplingError: DivergedError: its samples hold NaN or infinity",
    ]
    first, *failed = outcome.leaderboards[0].rows[:4]
    assert (first.name, first.seeds) == ("gan0", [0])
    assert [(row.flags, row.metrics) for row in failed] == [(["failed"], {})] * 3
    statuses = {name: run.info.status for name, run in runs_in(workspace).items()}
    assert (statuses["raises seed 0"], statuses["gan0 seed 0"]) == ("FAILED", "FINISHED")


def test_a_failed_job_gives_status_1(cli, workspace):
    ended = cli(*SMOKE, "--workspace", workspace, "--set", "garnet.rate=1e30")
    assert ended.status == 1
    assert ended.rows["garnet"]["flags"] == ["failed"]
    assert ended.rows["fbgan"]["seeds"] == [0]


def test_a_conditional_task_is_measured_per_condition(cli, workspace):
    task = ("--attr", "small,not-small", "--conditional", "--methods", "cgarnet,garnet,gan0")
    ended = cli(*SMOKE, "--workspace", workspace, *task)
    assert "Skipping gan0: it cannot be conditioned" in ended.err
    for name in ("cgarnet", "garnet"):
        assert {"win_rate/small", "win_rate/not-small", "fd/small"} <= set(
            ended.rows[name]["metrics"]
        )
    top = ended.rows["real-top"]["metrics"]
    assert "md" not in top  # lower would not be better
    assert min(top[f"share/0/{name}"]["mean"] for name in ("small", "not-small")) > 0.8
    assert top["win_rate/not-small"]["mean"] > 0.85


def test_one_generator_for_two_attributes_gets_preference_metrics_for_each(cli, workspace):
    listed = cli("data", "check", "shapes", "--format", "json", "--workspace", workspace)
    first, second = json.loads(listed.out)["attributes"][:2]
    task = ("--dataset", "shapes", "--attr", f"{first},{second}", "--methods", "garnet")
    metrics = cli(*SMOKE, "--workspace", workspace, *task).rows["real-top"]["metrics"]
    assert min(metrics[f"win_rate/{name}"]["mean"] for name in (first, second)) > 0.6
    assert f"fd/{first}" not in metrics


def test_measured_shares_stand_beside_q_and_the_equilibrium(cli, workspace):
    options = ("--set", "labels.min_length=10", "--set", "garnet.d=0.5", "--methods", "garnet")
    out = cli("run", "--preset", "smoke", "--workspace", workspace, "--format", "md", *options).out
    assert "| garnet d=0.5: measured |" in out
    assert "| garnet d=0.5: q | 0.396 | 0.240 | 0.146 |" in out
    assert "| garnet d=0.5: equilibrium | 0.867 | 0.133 | 0.000 |" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--methods garnett", "Did you mean 'garnet'?"),
        ("--dataset digit", "Did you mean 'digits'?"),
        ("--dataset utzap --attr opne", "Did you mean 'open'?"),
        ("--preset quik", "Did you mean 'quick'?"),
        ("--metrics winrate", "Did you mean 'win_rate'?"),
        ("--device cuba", "Did you mean 'cuda'?"),
        ("--device cuda:99", "Try --device cpu."),
        ("--set garnet.rat=1", "Did you mean 'rate'?"),
        ("--set granet.d=1", "Did you mean 'garnet'?"),
        ("--set garnet.d=high", "Bad garnet.d 'high'"),
        ("--set garnet.d=nan", "finite"),
        ("--set d=1", "NAME.OPTION=VALUE"),
        ("--judge cnn --set cnn.steps=5", "judge.steps or proxy.steps"),
        ("--seeds 0,x", "Bad --seeds"),
        ("--steps 0", "Bad --steps"),
        ("--samples 10000000000", "less than or equal to 1000000"),
        ("--steps 10000000000", "Bad --steps"),
        ("--batch-size 10000000000", "Bad --batch-size"),
        ("--jobs 10000000000", "Bad --jobs"),
        ("--threads 10000000000", "Bad --threads"),
        ("--seeds 100000000000000000000", "Bad --seeds"),
        ("--set labels.lists=10000000000", "Bad labels.lists"),
        ("--ema 1", "Bad --ema"),
        ("--preferred-fraction 0", "Bad --preferred-fraction"),
        ("--target-shares 0.5,0.2", "sum to 0.7"),
        ("--attr small,not-small", "add --conditional"),
        ("--conditional", "two or more attributes"),
        ("--proxy classifier", "cannot be the proxy"),
        ("--metrics class_tv", "needs --target-shares"),
        ("--dataset utzap", "garbench data fetch utzap"),
    ],
)
def test_bad_input_is_refused_before_any_work(cli, tmp_path, arguments, message):
    ended = cli("run", "--workspace", tmp_path, "--data-dir", tmp_path, *arguments.split())
    assert (ended.status, ended.out) == (2, "")
    assert message in ended.err
    assert not (tmp_path / "rankers").exists()


def test_a_workspace_from_a_later_release_is_refused_and_left_alone(cli, tmp_path):
    (tmp_path / "workspace.json").write_text('{"format": 99}')
    ended = cli("run", "--workspace", tmp_path)
    assert (ended.status, "Upgrade garbench" in ended.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["workspace.json"]


def test_list_shows_each_plugin_with_its_options_and_package(cli):
    plugins = {(p["kind"], p["name"]): p for p in json.loads(cli("list", "--format", "json").out)}
    assert len({kind for kind, _ in plugins}) == 9
    garnet = plugins["method", "garnet"]
    assert garnet["package"].startswith("garbench ")
    assert (garnet["options"]["d"]["default"], garnet["options"]["d"]["search"]) == (
        5,
        "0.05 to 10, log",
    )
    assert "The score of the fake." in cli("list", "garnet").out


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "garbench", "run", "--help"]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "mlflow", "pandas", "numpy", "optuna"}


@pytest.mark.real_data
def test_the_main_job_in_miniature(cli, tmp_path):
    ended = cli(*SMOKE, "--dataset", "utzap", "--attr", "open", "--workspace", tmp_path)
    assert ended.status == 0, ended.err
    board = ended.rows["garnet"]["board"]
    assert (board["preferences"], board["rankers"]["judge"]["name"]) == ("proxy", "resnet18")
    assert board["rankers"]["proxy"]["accuracy"] > 0.65


@pytest.mark.parametrize("command", [("run", "--seeds", 1), ("tune", "--trials", 1)])
def test_what_a_method_prints_stays_out_of_the_results(cli, workspace, monkeypatch, command):
    advance = Stepper.advance
    monkeypatch.setattr(Stepper, "advance", lambda self: print("chatter") or advance(self))
    ended = cli(*command, *SMOKE[1:], "--methods", "garnet", "--workspace", workspace)
    assert json.loads(ended.out)
    assert "chatter" in ended.err

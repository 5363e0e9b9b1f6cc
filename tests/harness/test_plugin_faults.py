"""Whatever a plugin does fails that plugin alone."""

import asyncio
import json
import sys
from dataclasses import replace

import pytest
import torch

import garbench
from garbench.planning.registry import installed
from garbench_builtin.datasets.digits import Digits
from garbench_builtin.rankers.cnn import Cnn

SMOKE = ("run", "--preset", "smoke", "--format", "json")


def exits(*_):
    sys.exit(0)


def raises(*_):
    raise KeyError("oops")


def cancels(*_):
    raise asyncio.CancelledError


FAULTS = {exits: "SystemExit: 0", raises: "KeyError: 'oops'", cancels: "CancelledError: "}


@pytest.fixture
def install(monkeypatch):
    def install(kind, parent, name="broken", **members):
        plugin = type("Broken", (parent,), {"name": name, "__module__": "__main__", **members})
        monkeypatch.setitem(installed().plugins[kind], name, plugin)

    return install


@pytest.mark.parametrize(
    ("member", "fault"),
    [
        ("unsupported", raises),
        ("unsupported", exits),
        ("predicted_shares", exits),
        ("__init__", exits),
        ("step", exits),
        ("step", cancels),
        ("sample", exits),
    ],
)
def test_a_method(cli, workspace, install, member, fault):
    install("method", garbench.PlainGan, **{member: fault})
    ended = cli(*SMOKE, "--methods", "broken,garnet", "--workspace", workspace)
    assert (ended.status, ended.rows["garnet"]["seeds"]) == (1, [0])
    assert ended.rows["broken"]["flags"] == ["failed"]
    assert ended.rows["broken"]["errors"][0].endswith(FAULTS[fault])


def test_a_method_that_is_tuned_or_timed(cli, workspace, install):
    install("method", garbench.PlainGan, unsupported=raises, step=exits)
    flags = (*SMOKE[1:], "--methods", "broken,garnet", "--workspace", workspace)
    tuned = cli("tune", *flags, "--trials", 2)
    assert (tuned.status, "Every trial of broken failed" in tuned.err) == (1, True)
    assert [t["state"] for t in json.loads(tuned.out)] == ["failed"] * 2 + ["complete"] * 2
    assert cli("run", *flags, "--dry-run").rows["garnet"]["state"] == "done"


def test_a_method_that_changes_torchs_settings(cli, workspace, install):
    def meddle(self):
        torch.set_default_dtype(torch.float64)
        torch.set_grad_enabled(False)
        return {}

    install("method", garbench.PlainGan, step=meddle)
    ended = cli(*SMOKE, "--methods", "broken,gan0", "--workspace", workspace)
    assert (ended.rows["gan0"]["errors"], ended.rows["gan0"]["seeds"]) == ([], [0])


@pytest.mark.parametrize(
    ("member", "fault"), [("unsupported", raises), ("__init__", exits), ("compute", exits)]
)
def test_a_metric(cli, workspace, install, member, fault):
    install("metric", garbench.Metric, **{"direction": "lower", "compute": len, member: fault})
    ended = cli(*SMOKE, "--metrics", "broken,fd", "--workspace", workspace)
    assert (ended.status, "fd" in ended.rows["garnet"]["metrics"]) == (1, True)
    assert ended.rows["garnet"]["errors"] == [f"broken: {FAULTS[fault]}"]


@pytest.mark.parametrize("fault", [exits, raises])
def test_a_dataset_costs_only_the_tasks_that_use_it(cli, workspace, install, tmp_path, fault):
    install("dataset", Digits, load=lambda self: fault())
    (tmp_path / "s.toml").write_text('format = 1\ngrid.dataset = ["broken", "digits"]')
    both = cli(*SMOKE, tmp_path / "s.toml", "--workspace", workspace)
    assert both.rows["garnet"]["seeds"] == [0]
    alone = cli(*SMOKE, "--dataset", "broken", "--workspace", workspace)
    for ended in (both, alone, cli("data", "check", "broken", "--workspace", workspace)):
        assert ended.status == 1
        assert "The plugin broken failed in <lambda>() at test_plugin_faults.py:" in ended.err
        assert FAULTS[fault] in ended.err


@pytest.mark.parametrize(
    ("kind", "parent", "members", "key"),
    [
        ("dataset", Digits, {"attributes": lambda self: exits()}, "dataset"),
        ("dataset", Digits, {"load": lambda self: None}, "dataset"),
        (
            "ranker",
            Cnn,
            {"forward": lambda self, x: x.sum((1, 2, 3)) / 0, "fit": lambda *_: 0},
            "judge",
        ),
    ],
    ids=["planning", "garbage", "nan"],
)
def test_a_suite_goes_on(cli, workspace, install, tmp_path, kind, parent, members, key):
    install(kind, parent, **members)
    (tmp_path / "s.toml").write_text(f'format = 1\n[[task]]\n{key} = "broken"\n[[task]]')
    ended = cli(*SMOKE, tmp_path / "s.toml", "--workspace", workspace)
    assert (ended.status, ended.rows["garnet"]["seeds"]) == (1, [0])


def test_a_metric_cannot_spoil_anothers_values(cli, workspace, install):
    def vandal(self, evaluation):
        for images in (evaluation.samples, evaluation.reference, evaluation.train):
            images.images.zero_()
        evaluation.samples.features.numpy()[:] = 0
        return {"fd": -5.0}

    install("metric", garbench.Metric, direction="lower", compute=vandal)
    usual = cli(*SMOKE, "--workspace", workspace).rows["garnet"]["metrics"]
    for path in workspace.glob("jobs/*/measurements/*"):
        path.unlink()
    row = cli(*SMOKE, "--metrics", "broken,fd", "--workspace", workspace).rows["garnet"]
    checks = ("fd", "copy_rate", "diversity", "likeness", "repeat_rate", "excess_repeat_rate")
    assert row["metrics"] == {name: usual[name] for name in (*checks, "precision")}
    assert row["errors"] == ["broken: its value fd has another metric's name. Rename it."]
    assert cli(*SMOKE, "--workspace", workspace).status == 0
    assert (
        cli("leaderboard", "--format", "json", "--workspace", workspace).rows["garnet"]["errors"]
        == []
    )


def test_a_datasets_images_must_be_uint8(cli, tmp_path, install):
    def load(self):
        corpus = Digits.load(self)
        return replace(corpus, images=corpus.images / 255)

    install("dataset", Digits, load=load)
    for command in (("run", "--dataset"), ("data", "check")):
        ended = cli(*command, "broken", "--workspace", tmp_path)
        assert (ended.status, "uint8 tensor, N×C×H×W, not as torch.float32" in ended.err) == (
            2,
            True,
        )


def test_a_metric_says_whether_it_is_a_default_and_sorts_the_board(cli, workspace, install):
    def ink(self, evaluation):
        return float(evaluation.samples.images.float().mean())

    declared = {"direction": "higher", "default": True, "order": 0, "role": "preference"}
    install("metric", garbench.Metric, "ink", compute=ink, **declared)
    usual = cli(*SMOKE, "--workspace", workspace).rows["garnet"]
    assert (next(iter(usual["metrics"])), usual["board"]["sort_by"]) == ("ink", "win_rate")
    named = cli(*SMOKE, "--metrics", "fd,ink", "--workspace", workspace).rows["garnet"]
    assert (named["board"]["sort_by"], named["board"]["quality"]) == ("ink", "fd")

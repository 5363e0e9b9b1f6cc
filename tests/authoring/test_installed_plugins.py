"""The new package and the example, really installed by pip, into a folder of their own."""

import json
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import torch

import garbench
from garbench.planning.registry import installed

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def sources(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    assert cli("plugin", "new", "my-method", "--out", folder / "my-method").status == 0
    clutter = shutil.ignore_patterns("build", "*.egg-info")
    shutil.copytree(ROOT / "plugins" / "example", folder / "example", ignore=clutter)
    return folder


@pytest.fixture(scope="module")
def site(sources, tmp_path_factory):
    target = tmp_path_factory.mktemp("installed") / "site-packages"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", *offline, "--target", target]
    ended = subprocess.run([*pip, *sources.iterdir()], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return target


@pytest.fixture
def plugins(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    installed.cache_clear()
    yield
    installed.cache_clear()
    for name in [
        n for n in sys.modules if n.startswith(("garbench_my_method", "garbench_example"))
    ]:
        del sys.modules[name]


def test_neither_asks_pip_for_garbench(sources):
    for source in sources.iterdir():
        assert (
            tomllib.loads((source / "pyproject.toml").read_text())["project"]["dependencies"] == []
        )


def test_they_are_listed(cli, plugins):
    ended = cli("list", "--format", "json")
    assert "Warning" not in ended.err
    assert {
        (record["kind"], record["name"], record["package"])
        for record in json.loads(ended.out)
        if not record["package"].startswith("garbench ")
    } == {
        ("method", "my-method", "garbench-my-method 0.1.0"),
        ("method", "gaussian", "garbench-example 0.1.0"),
        ("preferences", "tournament", "garbench-example 0.1.0"),
        ("reward", "symmetry", "garbench-example 0.1.0"),
        ("metric", "worst_tenth", "garbench-example 0.1.0"),
    }


def test_the_new_packages_own_test_passes(sources, plugins):
    tests = runpy.run_path(sources / "my-method" / "tests" / "test_my_method.py")
    tests["test_it_passes_the_contract"]()


def test_the_commands_on_the_plugins_page(cli, plugins, example):
    [block] = example("docs/plugins.md", "sh")
    new, install, check, run, tune = (shlex.split(line)[1:] for line in block.splitlines())
    assert (new, install[-1]) == (["plugin", "new", "my-method"], "./my-method")  # as `site` did
    assert cli(*check).out.startswith("my-method passes")
    row = cli(*run, "--format", "json").rows["my-method"]
    assert (row["package"], row["options"]["temperature"]) == ("garbench-my-method 0.1.0", 0.5)
    board = cli("leaderboard", "--format", "json").rows
    assert board["my-method"] == row
    assert board["fbgan"]["board"] == row["board"]
    trials = json.loads(cli(*tune, "--format", "json").out)
    assert [trial["method"] for trial in trials] == ["my-method"] * 2
    assert len({trial["options"]["temperature"] for trial in trials}) == 2


def test_three_of_the_examples_plugins_run_together(cli, plugins, example):
    [block] = example("plugins/example/README.md", "sh")
    rows = cli(*shlex.split(block.splitlines()[1])[1:], "--format", "json").rows
    assert rows["gaussian"]["board"]["preferences"] == "tournament"
    assert (rows["gaussian"]["own_network"], rows["gaussian"]["errors"]) == (True, [])
    worst = {name: row["metrics"]["worst_tenth"]["mean"] for name, row in rows.items()}
    assert worst["real"] == pytest.approx(0.1, abs=0.06)  # a class's images all tie
    assert worst["real-top"] > 0.8
    assert garbench.check_method("gaussian") == []


def test_the_examples_reward_is_raised(cli, plugins, example):
    [block] = example("plugins/example/README.md", "sh")
    rows = cli(*shlex.split(block.splitlines()[2])[1:], "--format", "json").rows
    assert rows["real-top"]["attr"] == "symmetry"
    assert rows["real-top"]["metrics"]["win_rate"]["mean"] > 0.7


def test_a_tournament_is_won_by_the_best(plugins):
    source = installed().get("preferences", "tournament")
    scores = garbench.Attribute(scores=torch.arange(8.0))
    corpus = garbench.Corpus(images=torch.zeros(8, 1, 1, 1), attributes={"a": scores})
    pairs = source(source.Options(tournaments=1)).collect(corpus, "a", torch.Generator()).items
    assert len(pairs) == 7
    assert sorted(pairs[:, 1].tolist()) == list(range(7))
    assert (pairs[:, 0] > pairs[:, 1]).all()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("My Method", "Bad name"),
        ("../up", "Bad name"),
        ("2fast", "Bad name"),
        ("garnet", "already comes from garbench"),
        ("builtin", "is taken"),
        ("mine", "already exists"),
    ],
)
def test_plugin_new_refuses(cli, tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "README.md").write_text("Mine.")
    ended = cli("plugin", "new", name)
    assert (ended.status, message in ended.err) == (2, True)
    assert [path.name for path in tmp_path.rglob("*")] == ["mine", "README.md"]


@pytest.mark.parametrize(("name", "class_name"), [("none", "NoneMethod"), ("task", "TaskMethod")])
def test_an_awkward_name_still_gives_working_code(cli, tmp_path, monkeypatch, name, class_name):
    monkeypatch.chdir(tmp_path)
    assert cli("plugin", "new", name).status == 0
    assert runpy.run_path(f"{name}/garbench_{name}/method.py")[class_name].name == name

"""The functions that return DataFrames, and plugins that are passed as classes."""

import inspect

import pandas as pd
import pytest

import garbench
from garbench import InputError
from garbench.core.images import to_picture
from garbench.planning.registry import installed
from garbench.planning.spec import Resources, Spec
from garbench.tuning.request import Tuning
from tuning.toys import TASK, Blend

pytestmark = pytest.mark.slow

CELL = """
import torch
import garbench
from garbench_builtin.backbones.dcgan import Dcgan
from garbench_builtin.encoders.random_conv import RandomConv
from garbench_builtin.preferences.scores import Scores
from garbench_builtin.datasets.shapes import Shapes

class MyShapes(Shapes):
    name = "my-shapes"

class MyScores(Scores):
    name = "my-scores"

class MyDcgan(Dcgan):
    name = "my-dcgan"

class MyEncoder(RandomConv):
    name = "my-encoder"

class Bright(garbench.Ranker):
    name = "bright"

    def fit(self, evidence):
        pass

    def forward(self, images):
        return images.mean((1, 2, 3))

class Dark(Bright):
    name = "dark"

    def forward(self, images):
        return -super().forward(images)

class Ink(garbench.Metric):
    name = "ink"
    direction, default = "lower", True

    def compute(self, evaluation):
        return 7
"""


@pytest.fixture
def typed():
    exec(CELL, names := {"__name__": "__main__"})
    yield names
    installed.cache_clear()


def test_printing_a_board_shows_who_won(workspace):
    board = garbench.run(preset="smoke", workspace=workspace, quiet=True)
    assert list(board)[:5] == ["method", "win_rate", "fd", "rank", "flags"]
    with pd.option_context("display.max_columns", 20, "display.width", 80):
        assert "win_rate" in repr(board).splitlines()[0]
    pd.testing.assert_frame_equal(garbench.leaderboard(workspace=workspace), board)


def test_each_seed_has_its_values(official):
    means = garbench.leaderboard(workspace=official, published=True, attr="open").set_index("name")
    each = garbench.leaderboard(workspace=official, published=True, attr="open", per_seed=True)
    own = each[each.name == "garnet (tuned)"]
    assert list(own.seed) == [11, 12, 13]
    assert own.win_rate.mean() == pytest.approx(means.win_rate["garnet (tuned)"])
    assert own.win_rate.nunique() == 3
    assert set(garbench.leaderboard(workspace=official).method) == {"garnet", "fbgan"}


def test_tune_then_run_then_score(cli, tmp_path):
    task = {**TASK, "workspace": tmp_path, "quiet": True}
    trials = garbench.tune(Blend, trials=2, floor={"fd": 1e9, "diversity": 0}, **task)
    assert list(trials)[:5] == ["method", "trial", "win_rate", "fd", "best"]
    [best] = trials[trials.best].to_dict("records")
    row = garbench.run(Blend, tuned=True, **task).iloc[0]
    assert (row["name"], row.options["top"]) == ("blend (tuned)", best["option.top"])
    (folder := tmp_path / "images").mkdir()
    for index, image in enumerate(
        garbench.load(row.runs[0], method=Blend, workspace=tmp_path).sample(100)
    ):
        to_picture(image).save(folder / f"{index}.png")
    scored = garbench.score(folder, name="outside", **task).iloc[0]
    assert (scored.method, scored.win_rate) == ("outside", row.win_rate)
    with pytest.raises(InputError, match="is not a folder"):
        garbench.score(tmp_path / "missing", **task)
    with pytest.raises(InputError, match="Unknown setting 'seeds'"):
        garbench.tune(Blend, seeds=[0], **task)


def test_the_keywords_are_the_flags_and_are_typed():
    run, tune = (inspect.signature(f).parameters for f in (garbench.run, garbench.tune))
    assert run.keys() > {*Spec.model_fields, *Resources.model_fields}
    assert tune.keys() > {*Tuning.model_fields, "dataset"}
    assert all(p.annotation is not p.empty for p in (*run.values(), *tune.values()))


@pytest.mark.parametrize("jobs", [1, 2])
def test_every_kind_of_plugin_can_be_a_class(typed, tmp_path, jobs):
    roles = {"dataset": "MyShapes", "preferences": "MyScores", "backbone": "MyDcgan"}
    roles |= {"proxy": "Bright", "judge": "Dark", "encoder": "MyEncoder"}
    task = {role: typed[name] for role, name in roles.items()}
    task |= {"preset": "smoke", "workspace": tmp_path, "quiet": True, "set": {"my-dcgan.width": 4}}
    row = garbench.run("gan0", metrics=["win_rate", typed["Ink"]], jobs=jobs, **task).iloc[0]
    assert (row.dataset, row.ink, row.errors) == ("my-shapes", 7, [])
    assert "ink" not in garbench.run("gan0", **task)  # a class is no default of later calls

    installed.cache_clear()  # as in a new session
    with pytest.raises(InputError, match="Unknown backbone 'my-dcgan'"):
        garbench.load("gan0", workspace=tmp_path)
    plugins = [typed["MyDcgan"], typed["Bright"]]
    assert len(garbench.load("gan0", plugins=plugins, workspace=tmp_path).sample(2)) == 2


def test_a_class_of_the_wrong_kind_or_with_a_taken_name_is_refused(typed, tmp_path):
    with pytest.raises(InputError, match="Ink is not a Ranker"):
        garbench.run(judge=typed["Ink"], workspace=tmp_path)
    typed["Ink"].name = "fd"
    with pytest.raises(InputError, match="a `name` of its own"):
        garbench.run(metrics=typed["Ink"], workspace=tmp_path)

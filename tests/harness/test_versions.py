"""Work is identified by declared versions."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import garbench
import garbench_builtin
from garbench.planning.choice import Choice
from garbench.storage.keys import versions
from garbench.storage.keys.versions import code_of
from garbench_builtin.methods.garnet import Garnet

CELL = """
from typing import Annotated
import garbench

class Mine(garbench.Method):
    name = "mine"
    version = 1

    class Options(garbench.Options):
        gain: Annotated[float, garbench.Search(0.5, 0.9)] = 1.0

    def step(self):
        return {}

    def sample(self, n, condition=None):
        return self.options.gain * self.task.reals(n)
"""
WITH_ANOTHER_OPTION = CELL.replace("= 1.0\n", "= 1.0\n        shift: float = 0.0\n")
DRAFT = """
from garbench_builtin.methods.garnet import Garnet

class Draft(Garnet):
    name = "draft"
"""
KEYS = """
from draft import Draft, Garnet
from garbench.planning.choice import Choice

class Typed(Garnet):
    name = "typed"

    class Options(Garnet.Options):
        own: int = 1

print([Choice("method", each).identity for each in (Garnet, Draft, Typed)])
print(Choice("method", Garnet).has("x"))
"""
BRIEFLY = {"preset": "smoke", "metrics": "win_rate", "quiet": True}


def typed(cell=CELL):
    exec(cell, names := {"__name__": "__main__"})
    return names["Mine"]


def row_of(cell, workspace, **settings):
    board = garbench.run(typed(cell), workspace=workspace, **BRIEFLY, **settings)
    return board.set_index("method").loc["mine"]


def test_only_its_version_identifies_a_plugin_that_declares_one():
    reworded = CELL.replace("return {}", "nothing = {}\n        return nothing")
    assert code_of(typed(reworded)) == code_of(typed())
    assert code_of(typed(CELL.replace("version = 1", "version = 2"))) != code_of(typed())
    assert code_of(typed(CELL.replace('"mine"', '"other"'))) != code_of(typed())
    drafts = (typed(cell.replace("version = 1", "")) for cell in (CELL, reworded))
    assert len({code_of(typed()), *map(code_of, drafts)}) == 3


@pytest.mark.parametrize("own", ["version = 1", ""])
@pytest.mark.parametrize("parent", [Garnet, garbench.Gan])
def test_a_parents_new_version_reaches_its_subclasses(monkeypatch, parent, own):
    cell = f"from {Garnet.__module__} import Garnet\nclass Mine(Garnet):\n name = 'mine'\n {own}"
    before = code_of(typed(cell)), code_of(Garnet)
    assert before[0] != before[1]
    monkeypatch.setattr(parent, "version", 2)
    assert {code_of(typed(cell)), code_of(Garnet)}.isdisjoint(before)


def test_an_option_added_later_leaves_keys_rows_and_studies_alone(cli, workspace, tune):
    tune(workspace, typed(), task={"steps": 30, "samples": 200}, trials=2)
    first = row_of(CELL, workspace)
    assert row_of(WITH_ANOTHER_OPTION, workspace, tuned=True).trials == 2
    assert row_of(WITH_ANOTHER_OPTION, workspace, seeds=1).options == {"gain": 1, "shift": 0}
    rows = json.loads(cli("leaderboard", "--format", "json", "--workspace", workspace).out)
    assert [r["seeds"] for r in rows if r["method"] == "mine" and not r["trials"]] == [[0, 1]]
    assert row_of(WITH_ANOTHER_OPTION, workspace).runs == first.runs
    assert row_of(WITH_ANOTHER_OPTION, workspace, set={"mine.shift": 1}).runs != first.runs


def test_another_default_under_the_same_version_is_refused(cli, workspace):
    row_of(CELL, workspace)
    [error] = row_of(CELL.replace("= 1.0", "= 0.5"), workspace).errors
    assert "gain now defaults to 0.5, and it was trained with 1.0. Raise" in error
    row = cli("leaderboard", "--format", "json", "--workspace", workspace).rows["mine"]
    assert (row["options"], row["errors"], row["version"]) == ({"gain": 1}, [], "1")


def test_nor_does_a_checkpoint_resume_under_another_default(workspace):
    cell = CELL.replace("return {}", "return {} if self.updates < 25 else 1 / 0")
    assert "ZeroDivisionError" in row_of(cell, workspace).errors[0]
    assert "gain now defaults to 0.5" in row_of(CELL.replace("= 1.0", "= 0.5"), workspace).errors[0]


@pytest.mark.parametrize(
    ("part", "rankers", "trainings"), [("evaluation", 0, 0), ("training", 0, 1), ("protocol", 2, 1)]
)
def test_each_version_of_the_harness_repeats_its_own_part(
    workspace, monkeypatch, part, rankers, trainings
):
    def counts():
        patterns = ("rankers/[!.]*", "jobs/*/weights*", "jobs/*/measurements/win_rate-*")
        return [len(list(workspace.glob(pattern))) for pattern in patterns]

    row_of(CELL, workspace)
    before = counts()
    monkeypatch.setitem(versions.HARNESS, part, 2)
    assert row_of(CELL, workspace).errors == []
    added = [new - old for new, old in zip(counts(), before, strict=True)]
    assert (added[:2], added[2] > 0) == ([rankers, trainings], True)


def test_no_edit_of_garbench_changes_a_key(tmp_path, monkeypatch, capsys):
    """Every module gets a statement more, and the GANs get an option more."""
    for package in (garbench, garbench_builtin):
        shutil.copytree(Path(package.__file__).parent, tmp_path / package.__name__)
    for path in tmp_path.rglob("*.py"):
        text = path.read_text("utf-8").replace(
            "reuse: bool = True", "reuse: bool = True; x: int = 0"
        )
        path.write_text(f"{text}\n_edited = True\n", "utf-8")
    (tmp_path / "draft.py").write_text(DRAFT)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    edited = subprocess.check_output([sys.executable, "-Pc", KEYS], env=environment, text=True)
    monkeypatch.syspath_prepend(tmp_path)  # for the draft: this process has the unedited garbench
    exec(KEYS, {"__name__": "__main__"})
    del sys.modules["draft"]
    keys, has_more = capsys.readouterr().out.splitlines()
    assert (edited.splitlines(), has_more) == ([keys, "True"], "False")


def test_presets_are_laid_over_the_parents():
    class Mine(Garnet):
        presets = {"smoke": {"d": 1}, "paper": {"rate": 1e-3}}

    paper = Choice.of("method", Mine, "paper").values
    assert (paper["rate"], paper["penalty"], paper["d"]) == (1e-3, "gp", 5)

    class Bare(Mine):
        class Options(garbench.Options):
            rate: float = 1

    assert Choice.of("method", Bare, "paper").values == {"rate": 1e-3}

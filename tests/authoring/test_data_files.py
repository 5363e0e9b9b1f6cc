"""An edit to a file that a plugin reads runs it anew, and one to a file that it writes does not."""

import importlib
import sys

import pytest

from garbench.planning.choice import Choice

SOURCE = """
import os
from pathlib import Path
import numpy as np
import garbench

HERE = Path(__file__).parent
LOG = HERE / "log.txt"

class Mine(garbench.PlainGan):
    name = "mine"

    class Options(garbench.PlainGan.Options):
        table: str = ""
        notes: Path | None = None

    def reals(self, n):
        level = {reading}
        with open(LOG, "a") as log:
            log.write(level)
        self.options.notes.write_text("done")
        np.save(f"step-{{n}}.npz", n)
"""


@pytest.fixture(params=["file", "notebook"])
def define(request, tmp_path, monkeypatch):
    def define(source):
        (path := tmp_path / "own" / "reader.py").write_text(source)
        if request.param == "file":
            importlib.invalidate_caches()
            return importlib.import_module("reader").Mine
        exec(source, cell := {"__name__": "__main__", "__file__": str(path)})
        return cell["Mine"]

    (tmp_path / "own" / "data").mkdir(parents=True)
    (tmp_path / "work").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "own")
    monkeypatch.chdir(tmp_path / "work")
    yield define
    sys.modules.pop("reader", None)


def keys(plugin):
    choice = Choice("method", plugin, {"table": "given.csv", "notes": "notes.txt"})
    return choice.code, choice.identity


@pytest.mark.parametrize(
    ("reading", "file"),
    [
        ('(HERE / "level.txt").read_text()', "own/level.txt"),
        ('open(os.path.join(HERE, "data", "level.txt")).read()', "own/data/level.txt"),
        ('np.load(HERE / "data" / f"{self.name}.npy")', "own/data/mine.npy"),
        ('open("level.txt").read()', "work/level.txt"),
        ("np.loadtxt(self.options.table)", "work/given.csv"),
    ],
)
def test_only_a_file_that_it_reads_changes_its_keys(define, tmp_path, reading, file):
    (tmp_path / file).write_text("1")
    before = keys(plugin := define(SOURCE.format(reading=reading)))
    for other in ("own/log.txt", "work/notes.txt", "work/step-1.npz", "own/unread.txt"):
        (tmp_path / other).write_text("later")
    assert keys(plugin) == before
    (tmp_path / file).write_text("22")
    assert all(now != then for now, then in zip(keys(plugin), before, strict=True))
    (tmp_path / file).write_text("1")
    assert keys(plugin) == before


def test_what_was_read_on_import_is_not_stored_under_the_edited_files_key(define, tmp_path):
    source = SOURCE.format(reading="LEVEL") + 'LEVEL = (HERE / "level.txt").read_text()'
    (file := tmp_path / "own" / "level.txt").write_text("1")
    earlier = define(source)
    file.write_text("22")
    stale = keys(earlier)
    sys.modules.pop("reader", None)
    assert keys(define(source)) != stale

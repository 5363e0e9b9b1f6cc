"""Edited code must never reuse a result, and unedited code always should."""

import ast
import gc
import importlib
import os
import subprocess
import sys
import time

import pytest

from garbench.storage.keys.fingerprint import fingerprint

CELL = '''
import functools
from types import SimpleNamespace

import numpy as np
import torch
from torch import nn

import garbench

SCALE = 2
ACTIVATION = nn.ReLU
WEIGHTS = torch.tensor([1.0, 3.0])
TABLE = np.array([4, 5])
CONFIG = SimpleNamespace(depth=6, modes={"a", "b", "c", "d"})
task = "unrelated"

def shift(x, by=7):
    return x + by

@functools.cache
def cached():
    return 8

halve = functools.partial(shift, by=0.5)

def adder(amount):
    return lambda x: x + amount

add = adder(9)

class Net(nn.Module):
    def forward(self, x):
        return x * 10

class Mine(garbench.PlainGan):
    """A method."""

    name = "mine"
    rounds = 11

    class Options(garbench.PlainGan.Options):
        rate: float = 0.12
        """Help."""

    @property
    def size(self):
        return 13

    @staticmethod
    def extra():
        return [14 * i for i in range(2)]

    @torch.no_grad()
    def reals(self, n):
        # A comment.
        if n in {"w", "x", "y", "z"}:
            return Net(), ACTIVATION(), WEIGHTS, TABLE, CONFIG, cached(), halve, add
        return shift(self.task.reals(n)) * SCALE + super().reals(n)
'''


def typed(cell):
    namespace = {"__name__": "__main__"}
    exec(cell, namespace)
    return fingerprint(namespace["Mine"])


def edited(text, old, new):
    assert text.count(old) == 1
    return text.replace(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("* SCALE +", "* SCALE -"),
        ("SCALE = 2", "SCALE = 2.0"),
        ("nn.ReLU", "nn.GELU"),
        ("3.0]", "3.5]"),
        ("[4, 5]", "[4, 6]"),
        ("depth=6", "depth=7"),
        ('"d"}', '"e"}'),
        ("by=7", "by=8"),
        ("x + by", "x - by"),
        ("return 8", "return 9"),
        ("by=0.5", "by=0.6"),
        ("adder(9)", "adder(10)"),
        ("x * 10", "x * 11"),
        ("rounds = 11", "rounds = 12"),
        ("0.12", "0.13"),
        ("return 13", "return 14"),
        ("14 * i", "15 * i"),
        ('"z"}', '"v"}'),
        ("    @torch.no_grad()\n", ""),
        ("Mine(garbench.PlainGan)", "Mine(garbench.Gan)"),
    ],
)
def test_an_edit_in_a_notebook_counts(old, new):
    assert typed(edited(CELL, old, new)) != typed(CELL)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# A comment.", "# Another,\n\n        # longer."),
        ("# A comment.", '"""A new docstring."""'),
        ('"""A method."""', ""),
        ('"""Help."""', '"""Other help."""'),
        ("shift(self.task.reals(n))", "shift(\n self.task.reals(n),\n)"),
        ('"unrelated"', '"only an attribute has this name"'),
        ("SCALE = 2", "def unused(): ...\nSCALE = 2"),
    ],
)
def test_what_changes_no_behaviour_in_a_notebook_does_not_count(old, new):
    assert typed(edited(CELL, old, new)) == typed(CELL)


FILES = {
    "lab/__init__.py": "",
    "lab/method.py": '''
"""A module."""
import garbench
import loose
from lab.tools import blend

class Mine(garbench.PlainGan):
    name = "mine"

    def reals(self, n):
        from .late import jitter
        return jitter(blend(loose.SCALE))  # a comment
''',
    "lab/tools/__init__.py": "from .mixing import blend",
    "lab/tools/mixing.py": "def blend(x):\n    return x * 2\n",
    "lab/late/__init__.py": "from lab.late.noise import jitter",
    "lab/late/noise.py": "def jitter(x):\n    return x + 3\n",
    "lab/unused.py": "VALUE = 4\n",
    "loose.py": "SCALE = 5\n",
}


class Project:
    def __init__(self, folder):
        self.folder = folder
        for name, text in FILES.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    def edit(self, name, old, new):
        (self.folder / name).write_text(edited(FILES[name], old, new))
        os.utime(self.folder / name, (soon := time.time() + 5, soon))

    def forget(self):
        for name in [n for n in sys.modules if n.partition(".")[0] in ("lab", "loose")]:
            del sys.modules[name]
        importlib.invalidate_caches()

    def method(self):
        return importlib.import_module("lab.method").Mine

    def fresh_fingerprint(self):
        self.forget()
        return fingerprint(self.method())


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield (project := Project(tmp_path))
    project.forget()


@pytest.mark.parametrize(
    ("file", "old", "new", "counts"),
    [
        ("lab/method.py", "jitter(blend(", "blend(jitter(", True),
        ("lab/tools/mixing.py", "2", "3", True),
        ("lab/late/noise.py", "3", "4", True),
        ("lab/late/noise.py", "3", "(", True),
        ("loose.py", "5", "6", True),
        ("lab/unused.py", "4", "5", False),
        ("lab/method.py", "# a comment", "# another\n\n", False),
        ("lab/method.py", '"""A module."""', "", False),
        ("lab/method.py", '"mine"', "(\n'mine'\n)", False),
        ("lab/tools/mixing.py", "    return", '    """Doubles."""\n    return', False),
    ],
)
def test_an_edit_in_a_file(project, caplog, file, old, new, counts):
    before = project.fresh_fingerprint()
    project.edit(file, old, new)
    assert (project.fresh_fingerprint() != before) == counts
    assert not caplog.messages


def test_an_installed_package_counts_and_its_libraries_do_not(tmp_path, monkeypatch, project):
    installed_one = Project(tmp_path / "site-packages")
    monkeypatch.syspath_prepend(installed_one.folder)
    before = installed_one.fresh_fingerprint()
    assert "site-packages" in sys.modules["loose"].__file__
    installed_one.edit("loose.py", "5", "6")
    assert installed_one.fresh_fingerprint() == before
    installed_one.edit("lab/late/noise.py", "3", "4")
    assert installed_one.fresh_fingerprint() != before


@pytest.mark.parametrize(
    ("head", "use"),
    [
        ("import lab.late.noise", "return lab.late.noise.jitter(n)"),
        ("from lab.late import jitter", "return jitter(n)"),
        ("", "from lab.late import noise"),
        ("from lab.method import Mine as Method", "pass"),
    ],
)
def test_a_notebooks_helper_file_counts(project, head, use):
    cell = f"from garbench import Method\n{head}\nclass Mine(Method):\n def step(self, n): {use}"
    before = typed(cell)
    project.edit("lab/late/noise.py", "3", "4")
    project.forget()
    assert typed(cell) != before


def test_it_imports_nothing_and_does_not_depend_on_what_is_imported(project):
    before = project.fresh_fingerprint()
    assert "lab.late" not in sys.modules
    for name in ("lab.late", "lab.unused"):
        importlib.import_module(name)
    assert fingerprint(project.method()) == before


def test_it_follows_the_running_code_through_an_edit_and_reloads(project, caplog):
    old = project.fresh_fingerprint()
    project.edit("lab/tools/mixing.py", "2", "3")
    assert fingerprint(project.method()) == old
    assert "mixing.py has changed since it was imported" in caplog.text
    importlib.reload(sys.modules["lab.tools.mixing"])
    half_reloaded = fingerprint(project.method())  # it still calls the old function
    for name in ("lab.tools", "lab.method"):
        importlib.reload(sys.modules[name])
    new = fingerprint(project.method())
    assert new == project.fresh_fingerprint()
    assert new not in (old, half_reloaded)


@pytest.mark.parametrize("edit", [("lab/tools/mixing.py", "2", "3"), ("loose.py", "5", "6")])
def test_code_imported_before_an_edit_never_takes_the_new_codes_key(project, caplog, edit):
    method = project.method()
    project.edit(*edit)
    stale = fingerprint(method)
    assert "has changed since it was imported" in caplog.text
    assert fingerprint(method) == stale
    assert project.fresh_fingerprint() != stale


def test_classes_made_by_a_function_differ_by_what_they_close_over():
    import garbench

    def make(scale):
        class Made(garbench.PlainGan):
            def reals(self, n):
                return scale * super().reals(n)

        return fingerprint(Made)

    assert make(1) == make(1) != make(2)


def test_another_process_agrees(project):
    """With another hash seed, fewer imports, another order, and the class in a script."""
    script = project.folder / "script.py"
    script.write_text(
        f"{CELL}\nfrom garbench.storage.keys.fingerprint import fingerprint\nimport lab.method\n"
        "print(*map(fingerprint, (lab.method.Mine, Mine)))"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "1"}
    ended = subprocess.run([sys.executable, script], env=environment, capture_output=True)
    here = [typed(CELL), project.fresh_fingerprint()]
    assert ended.stdout.decode().split() == here[::-1], ended.stderr


def test_a_parse_elsewhere_cannot_disturb_a_fingerprint(tmp_path, monkeypatch):
    """Another thread gets its turn inside a parse when garbage is collected, as here."""
    (tmp_path / "long_module.py").write_text("numbers = [1 + 2]\n" * 2000 + "def f(): ...")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("long_module")
    gc.callbacks.append(lambda *_: ast.parse("elsewhere"))
    try:
        disturbed = fingerprint(module.f)
    finally:
        gc.callbacks.pop()
    assert disturbed == fingerprint(module.f)
    assert gc.isenabled()

import json
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

from garbench.planning.registry import installed
from garbench.training.stepping import Stepper
from garbench_builtin.methods.shared import selection

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def lab(monkeypatch):
    """Installs the plugin that was written for earlier releases."""
    # It imports a helper that has moved. Its source is in its keys, so it cannot be edited.
    monkeypatch.setitem(sys.modules, "garbench_builtin.methods.selection", selection)
    monkeypatch.syspath_prepend(HERE / "site")
    installed.cache_clear()
    # Five of its bars repeat others to a few grey levels, so it takes the step that keeps a split.
    load = (bars := installed().get("dataset", "bars")).load
    monkeypatch.setattr(bars, "load", lambda self: replace(load(self), distinct=True))
    yield load
    installed.cache_clear()
    for name in [name for name in sys.modules if name.startswith("garbench_lab")]:
        del sys.modules[name]


@pytest.fixture
def stored(request, tmp_path, monkeypatch):
    """Goes to a folder with the test file's `ARCHIVE` in it, and gives what was printed then."""
    with tarfile.open(HERE / request.module.ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GARBENCH_WORKSPACE", "workspace")
    return json.loads(Path("printed.json").read_text())


@pytest.fixture
def stretches(monkeypatch):
    """Notes what trains. No ranker may."""
    noted, advance = [], Stepper.advance

    def noting(stepper):
        noted.append((stepper.method.name, stepper.method.updates))
        return advance(stepper)

    monkeypatch.setattr(Stepper, "advance", noting)
    monkeypatch.delattr("garbench.protocol.rankers.Fitting._train")
    return noted

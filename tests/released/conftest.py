import json
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

from garbench.planning.registry import installed

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def lab(monkeypatch):
    """Installs the plugin that was written for the first release."""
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
def stored(tmp_path, monkeypatch):
    """Goes to a folder with what the first release stored, and gives what it printed."""
    with tarfile.open(HERE / "stored.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GARBENCH_WORKSPACE", "workspace")
    return json.loads(Path("printed.json").read_text())

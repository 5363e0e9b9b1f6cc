"""Every command of docs/tutorial.md, in order and at full size, each in a process of its own."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.real_data, pytest.mark.pretrained]

OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]


def test_an_idea_becomes_a_row_beside_the_published_ones(example, tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    monkeypatch.delenv("GARBENCH_WORKSPACE")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    [method] = example("docs/tutorial.md", "python")
    printed = {}
    for line in "".join(example("docs/tutorial.md", "sh")).splitlines():
        words = shlex.split(line)
        if words[1:3] == ["data", "fetch"]:  # they are here, and the publisher may be away
            words[2] = "check"
        if words[0] == "pip":  # into a folder, which leaves this environment as it was
            Path("compass/garbench_compass/method.py").write_text(method)
            words = ["pip", "install", *OFFLINE, "--target", site, words[-1]]
        ended = subprocess.run([sys.executable, "-m", *words], capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        printed[words[1]] = " ".join(ended.stdout.split())
    assert "garnet°" in printed["leaderboard"]
    assert printed["plugin"].startswith("compass passes")
    for command in ("run", "submit"):
        assert "Your compass ranks" in printed[command]
        assert "100 votes · official" in printed[command]
    assert float(re.search(r"compass (0\.\d+)", printed["submit"])[1]) > 0.6

"""Every command of docs/tutorial.md, in order, each in a process of its own."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.real_data, pytest.mark.pretrained]

OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
# Each run has its full size, but 8 stand for the 40, which would double the suite's time.
WITH_FEWER_RUNS = """
from dataclasses import replace
from garbench.cli import main
from garbench_builtin import hooks

hooks.HUNDRED_VOTES = replace(hooks.HUNDRED_VOTES, tasks=(("palettes", "liked"),))
hooks.DEVELOPMENT = replace(hooks.DEVELOPMENT, seeds=(0,), reversed_seeds=(2,))
main()
"""


def test_an_idea_becomes_a_row_of_the_benchmark(example, tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    monkeypatch.delenv("GARBENCH_WORKSPACE")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    [method] = example("docs/tutorial.md", "python")
    printed = []
    for line in "".join(example("docs/tutorial.md", "sh")).splitlines():
        program, *words = shlex.split(line)
        if words[:2] == ["data", "fetch"]:  # they are here, and the publisher may be away
            words[1] = "check"
        command = ["-c", WITH_FEWER_RUNS, *words]
        if program == "pip":  # into a folder, which leaves this environment as it was
            Path("mine/garbench_mine/method.py").write_text(method)
            command = ["-m", "pip", "install", *OFFLINE, "--target", site, words[-1]]
        ended = subprocess.run([sys.executable, *command], capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        if program == "garbench" and words[0] != "data":
            printed.append(" ".join(ended.stdout.split()))
    _, check, tried, run, compare, submit, verify = printed
    assert check.startswith("mine passes")
    assert float(re.search(r"mine (0\.\d+)", tried)[1]) > 0.6
    for board in (run, submit):
        assert "Your mine ranks" in board
        assert "gp-tilt°" in board
    assert re.search(r"mine win_rate_at_budget ↑ \S+ ± \S+ (better|worse|undecided)", compare)
    assert verify.startswith("mine.json passes")

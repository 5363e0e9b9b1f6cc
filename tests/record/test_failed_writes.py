"""A full or read-only disk gives one line that names the cause."""

import os
import re
import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import Image

FULL = Path("/dev/full")

# Root may write anywhere, unless it gives up that right.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


@contextmanager
def full_disk():
    """The kernel refuses every byte."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.skipif(not FULL.exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("pattern", "flags"),
    [
        ("rankers/*", ["--set", "proxy.width=5"]),
        ("bases/*", ["--base", "latent-flow", "--dataset", "shapes", "--set", "base.steps=1"]),
        ("jobs/*/samples.png", []),
    ],
)
def test_a_file_that_does_not_fit_is_named(here, monkeypatch, pattern, flags):
    def refusing(path, *how, opened=Path.open, **more):
        meant = path.with_name(re.sub(r"^\.(.*)\.\w+\.partial$", r"\1", path.name))
        return opened(FULL if meant != path and meant.match(pattern) else path, *how, **more)

    monkeypatch.setattr(Path, "open", refusing)
    ended = here.cli("run", "--preset", "smoke", *flags, "--workspace", here.root)
    said = rf"Error: Cannot use {here.root}/{pattern.replace('*', '.*')}: No space left on device"
    assert ended.status == 2
    assert re.match(said, ended.err.splitlines()[-1])


def test_a_run_does_not_start_on_a_full_disk(here):
    with full_disk():
        ended = here.cli("run", "--preset", "smoke", "--seeds", 1, "--workspace", here.root)
    [line] = ended.err.splitlines()
    assert (ended.status, line.endswith("File too large.")) == (2, True)


def test_a_report_that_does_not_fit_leaves_the_earlier_one_whole(here, tmp_path):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in out.rglob("*")}

    here("report", "--out", out := tmp_path / "report")
    before = files()
    with full_disk():
        ended = here.cli("report", "--out", out, "--workspace", here.root)
    assert (ended.status, ended.err.endswith("File too large.\n")) == (2, True)
    assert out / "figures" in before
    assert files() == before


@pytest.mark.mlflow
def test_a_full_disk_is_not_blamed_on_the_database(here):
    with full_disk():
        said = here("remove", "fbgan").err
    assert ("MLflow is behind" in said, "Delete" in said) == (True, False)


def test_remove_and_gc_free_a_full_disk(here):
    [key] = here.board()["fbgan"]["runs"]
    with full_disk():
        here("remove", "fbgan")
        assert here.garbage("--remove")[f"jobs/{key}"] == "removed from its board"
    assert not (here.root / "jobs" / key).exists()
    assert ("garnet" in here.board(), "fbgan" in here.board()) == (True, False)


@pytest.mark.slow
@pytest.mark.skipif(not (os.geteuid() or shutil.which("setpriv")), reason="root needs setpriv")
def test_a_read_only_workspace(workspace, tmp_path):
    def garbench(*words):
        command = [*AS_A_USER * (os.geteuid() == 0), sys.executable, "-m", "garbench", *words]
        return subprocess.run([*command, "--workspace", workspace], capture_output=True, text=True)

    (folder := tmp_path / "images").mkdir()
    for number in range(60):
        Image.new("L", (8, 8), 4 * number).save(folder / f"{number}.png")
    votes = tmp_path / "votes.csv"
    votes.write_text("winner,loser\n" + "".join(f"{n + 1}.png,{n}.png\n" for n in range(59)))
    subprocess.run(["chmod", "-R", "a-w", workspace], check=True)
    try:
        assert "garnet" in garbench("leaderboard").stdout
        for words in (("data", "check", folder, "--comparisons", votes), ["run"]):
            ended = garbench(*words)
            assert (ended.returncode, "Traceback" in ended.stderr) == (2, False)
            assert ended.stderr.endswith("Permission denied. Name a writable --workspace.\n")
    finally:
        subprocess.run(["chmod", "-R", "u+w", workspace], check=True)

"""The example plugin, installed from a wheel, submits to an official board."""

import itertools
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import torch

from garbench.planning.registry import installed
from garbench.runs.results_file import read_export
from garbench.storage.sample_sheets import read_sheet, sheets_beside

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "plugins" / "example"


def pip(*arguments):
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    ended = subprocess.run([sys.executable, "-m", "pip", *arguments, *offline], capture_output=True)
    assert ended.returncode == 0, ended.stderr


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    """It holds the submission. The plugin is gone again, as on a reviewer's machine."""
    folder = tmp_path_factory.mktemp("submission")
    shutil.copytree(EXAMPLE, folder / "example", ignore=shutil.ignore_patterns("build", "*-info"))
    pip("wheel", folder / "example", "--wheel-dir", folder)
    pip("install", *folder.glob("*.whl"), "--target", folder / "site")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder / "site")
        installed.cache_clear()
        command = ("submit", folder / "mine.json", "--methods", "gaussian")
        ended = cli(*command, "--set", "gaussian.rank=4", "--workspace", folder / "submitter")
    installed.cache_clear()
    for name in [name for name in sys.modules if name.startswith("garbench_example")]:
        del sys.modules[name]
    assert (ended.status, "official v1" in ended.out) == (0, True), ended.err
    return folder


@pytest.fixture
def verify(cli, folder, tmp_path):
    def verify(edit=lambda content: None, samples=folder / "mine.samples.zip"):
        content = json.loads((folder / "mine.json").read_bytes())
        edit(content)
        (tmp_path / "edited.json").write_text(json.dumps(content))
        place = ("--workspace", folder / "reviewer")
        return cli("verify", tmp_path / "edited.json", "--samples", samples, *place)

    return verify


def test_it_is_small_and_passes_elsewhere(cli, folder):
    assert (folder / "mine.json").stat().st_size < 100_000
    ended = cli("verify", folder / "mine.json", "--workspace", folder / "reviewer")
    assert (ended.status, "passes" in ended.out) == (0, True), ended.err
    assert cli("leaderboard", "--workspace", folder / "reviewer", "--format", "json").rows == {}


def test_each_edited_value_is_named(verify):
    def edit(content):
        first, second, third = (result["measurements"] for result in content["results"])
        first["win_rate"]["values"]["win_rate"] += 0.005
        first["fd"]["values"]["fd"] *= 0.99
        second["copy_rate"]["flags"] = ["memorised"]
        second["kid"]["directions"]["kid"] = "higher"
        del third["diversity"]

    ended = verify(edit)
    assert (ended.status, ended.out, ended.err.count("Error:")) == (1, "", 5)
    for fault in ("11: its win_rate is", "11: its fd is", "12: its flags", "12: kid", "diversity"):
        assert fault in ended.err


@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        (lambda c: c["results"].pop(), "seeds [11, 12], and must have [11, 12, 13]"),
        (lambda c: c["results"][0].update(seed=5), "seeds [5, 12, 13]"),
        (lambda c: c["results"].append(c["results"][0]), "a seed of one row twice"),
        (lambda c: c["results"][0].update(kind="external"), "no method's row"),
        (lambda c: c["results"].clear(), "for one board"),
        (lambda c: c["results"][1].update(key=c["results"][0]["key"]), "has the samples of"),
        (lambda c: c["boards"][0].update(steps=9000), "Its steps is 9000"),
        (lambda c: c["boards"][0].update(dataset="shapes"), "not one of this garbench's official"),
        (lambda c: c["boards"][0]["rankers"]["judge"].update(weights="0"), "judge is not the off"),
        (lambda c: c["boards"][0]["rankers"]["proxy"].update(tested_on=9), "proxy is not the off"),
        (lambda c: c["boards"][0].update(reference="all images"), "Its reference is all images"),
    ],
)
def test_other_seeds_or_terms_fail(verify, edit, fault):
    ended = verify(edit)
    assert (ended.status, fault in ended.err) == (1, True), ended.err


def test_missing_or_damaged_samples_are_named(verify, folder, tmp_path):
    whole = (folder / "mine.samples.zip").read_bytes()
    (tmp_path / "cut.zip").write_bytes(whole[:1000])
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    for name, cause in (("none", "--samples"), ("cut", "not a zip file"), ("empty", "no item")):
        ended = verify(samples=tmp_path / f"{name}.zip")
        assert (ended.status, cause in ended.err) == (2, True), ended.err


def test_submit_refuses_before_it_trains(cli, folder, tmp_path):
    command = ("--methods", "garnet", "--workspace", tmp_path)
    ended = cli("submit", tmp_path / "new.json", *command, "--steps", 9000)
    assert (ended.status, "--steps 9,000 (official: 1,500)" in ended.err) == (2, True)
    assert "exists" in cli("submit", folder / "mine.json", *command).err
    assert not (tmp_path / "jobs").exists()


def test_a_rare_copy_is_drawn_anew_and_the_submission_passes(cli, folder, tmp_path, monkeypatch):
    def with_a_copy(self, n, condition=None):
        images = torch.rand_like(reals := self.task.reals(n)) * 2 - 1
        return torch.cat([reals[:1].flip(3), images[1:]])

    method, file = installed().get("method", "gan0"), tmp_path / "s.json"
    monkeypatch.setattr(method, "step", lambda self: {})
    monkeypatch.setattr(method, "sample", with_a_copy)
    ended = cli("submit", file, "--methods", "gan0", "--workspace", folder / "submitter")
    assert (ended.status, "are drawn anew" in ended.err) == (0, True)
    for result in (each for each in read_export(file) if each.kind == "method"):
        images = read_sheet(sheets_beside(file), result.key, result.samples, (1, 16, 16))
        assert images.float().diff().abs().mean((1, 2, 3)).min() > 60  # noise alone
    assert cli("verify", file, "--workspace", folder / "reviewer").status == 0


def test_real_pictures_go_only_when_allowed_and_pass_though_never_drawn_twice(
    cli, folder, tmp_path, monkeypatch
):
    brightness = itertools.count()

    def drifting(self, n, condition=None):
        return (self.task.reals(n) + 0.01 * next(brightness)).clamp(-1, 1)

    def submit():
        ended = cli("submit", file, "--methods", "oversample", "--overwrite", *place)
        assert (ended.status, '"jpeg"' in file.read_text()) == (0, False)
        with zipfile.ZipFile(tmp_path / "s.samples.zip") as sheets:
            return len(sheets.namelist()), "set GARBENCH_IMAGES=all" in ended.err

    monkeypatch.setattr(installed().get("method", "oversample"), "sample", drifting)
    file, place = tmp_path / "s.json", ("--workspace", folder / "submitter")
    assert submit() == (0, True)
    monkeypatch.setenv("GARBENCH_IMAGES", "all")
    assert submit() == (3, False)
    ended = cli("verify", file, *place)
    assert ended.status == 0, ended.err

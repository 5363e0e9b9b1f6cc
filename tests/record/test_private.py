"""By default no real picture leaves the workspace."""

import base64
import shutil
import zipfile

import pytest
import torch
from torch import nn

import garbench
import logged
from garbench.planning.registry import installed
from garbench.runs.history import recorded_results
from garbench.storage.workspace import Workspace
from garbench.tracking.server import serve
from tuning.toys import Blend

pytestmark = pytest.mark.slow

REAL = {"real", "real-top", "real-blurred", "oversample", "copier", "dabbler"}


class Copier(garbench.Method):
    """Does not say that it replays its data."""

    name, share = "copier", 1.0

    def __init__(self, options, task):
        super().__init__(options, task)
        self.kept = nn.Buffer(task.images.flatten().double())

    def step(self):
        return {}

    def sample(self, n, condition=None):
        reals = self.task.reals(n)
        return torch.where(torch.rand(n, 1, 1, 1) < self.share, reals, torch.rand_like(reals))


class Dabbler(Copier):
    """Copies too little to be flagged."""

    name, share = "dabbler", 0.15


def run(root):
    methods = ["fbgan", "oversample", Copier, Dabbler]
    return garbench.run(methods, preset="smoke", steps=50, workspace=root, quiet=True)


@pytest.fixture(scope="module")
def trained(finished_workspace, tmp_path_factory):
    root = shutil.copytree(finished_workspace, tmp_path_factory.mktemp("private") / "workspace")
    shutil.rmtree(root / "results")
    shutil.rmtree(root / "artifacts")
    (root / "mlflow.db").unlink()
    run(root)
    return root


@pytest.fixture(scope="module")
def pictures(trained):
    """The content of each picture and of each file of weights, by its row and its kind."""
    found = {}
    for result in recorded_results(Workspace(trained)):
        assert ("memorised" in result.flags) == (result.method in ("oversample", "copier"))
        for kind in ("samples", "axis", "neighbours"):
            found[result.method, kind] = getattr(result.previews[0], kind).jpeg.encode()
        for path in (trained / "jobs" / result.key).glob("[!.]*.*"):
            found[result.method, path.name] = path.read_bytes()
    assert {("fbgan", "samples-000000025.png"), ("copier", "weights.safetensors")} < found.keys()
    return found


def held(folder, pictures):
    everything = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return {
        name
        for name, content in pictures.items()
        if content in everything
        or base64.b64encode(content) in everything
        or ("." not in name[1] and base64.b64decode(content) in everything)
    }


def test_a_server_gets_real_pictures_only_when_told_to(
    cli, trained, pictures, tune, tmp_path, monkeypatch
):
    root, home = shutil.copytree(trained, tmp_path / "mine"), Workspace.open(tmp_path / "server")
    logged.client(home.root)
    sent = home.root / "artifacts"
    with serve(home, 0) as (address, _):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address.replace("//", "//me@lab.example:secret@"))
        monkeypatch.setenv("GARBENCH_IMAGES", "none")
        run(root)
        assert held(sent, pictures) == set()
        assert list(sent.rglob("board.html"))

        monkeypatch.delenv("GARBENCH_IMAGES")
        run(root)
        tune(root, Blend, trials=1)
        cli("export", tmp_path / "all.json", "--images", "all", "--workspace", root)
        cli("import", tmp_path / "all.json", "--workspace", tmp_path / "other")
        ended = cli("report", "--images", "all", "--out", tmp_path / "r", "--workspace", root)
        assert f"MLflow at {address}, with no real pictures" in ended.err
        assert held(sent, pictures) == {("fbgan", k) for k in ("samples", "axis")}
        assert [len(list(sent.rglob(name))) for name in ("samples*.png", "neighbours*")] == [0, 0]
        assert len(list(sent.rglob("samples.jpg"))) > len(list(sent.rglob("board.html")))  # seeds'
        pages = list(sent.rglob("board.html"))  # one for each workspace
        assert [pictures["fbgan", "samples"] in page.read_bytes() for page in pages] == [True] * 2

        monkeypatch.setenv("GARBENCH_IMAGES", "all")
        run(root)
        assert held(sent, pictures) == pictures.keys()
        assert any(pictures["real", "samples"] in page.read_bytes() for page in pages)


@pytest.mark.parametrize("command", [("export", "r.json"), ("report", "--out", "r")])
def test_so_do_exports_and_reports(cli, trained, pictures, tmp_path, monkeypatch, command):
    def rows():
        assert cli(*command, "--workspace", trained).status == 0
        return {row for row, _ in held(tmp_path, pictures)}

    monkeypatch.chdir(tmp_path)
    assert rows() == {"fbgan"}
    assert not list(tmp_path.rglob("*neighbours*"))
    (tmp_path / "r.json").unlink(missing_ok=True)
    monkeypatch.setenv("GARBENCH_IMAGES", "all")
    assert rows() == {"fbgan", *REAL}


def test_one_seed_that_copies_keeps_its_whole_row_here(cli, tmp_path, monkeypatch):
    def run_with(sample, *command):
        monkeypatch.setattr(method, "sample", sample)
        ended = cli(*command, "--methods", "gan0", "--workspace", tmp_path / "w")
        assert ended.status == 0, ended.err

    method = installed().get("method", "gan0")
    monkeypatch.setattr(method, "step", lambda self: {})
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/shared.db")
    monkeypatch.chdir(tmp_path)  # where that database keeps its artifacts
    run_with(lambda self, n, condition=None: self.task.reals(n), "run", "--seeds", 7)
    run_with(
        lambda self, n, condition=None: -torch.rand_like(self.task.reals(n)), "submit", "s.json"
    )
    seeds = [r for r in recorded_results(Workspace(tmp_path / "w")) if r.method == "gan0"]
    assert [r.seed for r in seeds if r.values["copy_rate"] > 0.01] == [7]
    with zipfile.ZipFile("s.samples.zip") as sheets:
        assert sheets.namelist() == []
    copies = list(tmp_path.glob("mlruns/**/result.json"))
    assert len(copies) >= len(seeds) == 4
    assert not any('"jpeg"' in path.read_text() for path in [tmp_path / "s.json", *copies])
    assert not list(tmp_path.glob("mlruns/**/samples*.png"))


def test_a_misspelt_setting_is_refused_before_any_work(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/shared.db")
    monkeypatch.setenv("GARBENCH_IMAGES", "al")
    ended = cli("run", "--preset", "smoke", "--workspace", tmp_path)
    assert (ended.status, "Did you mean 'all'?" in ended.err) == (2, True)
    assert "training" not in ended.err

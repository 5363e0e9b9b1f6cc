"""Each picture that leaves is judged by itself, and no folder's name leaves with it."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch

import garbench
from garbench.core.paths import without_folders
from garbench.evaluation.screening import are_copies
from garbench.protocol.rankers import ranker_identity
from garbench.runs.history import recorded_results
from garbench.runs.rankers_file import stored_rankers, write_rankers
from garbench.runs.results_file import read_export
from garbench.storage.files import read_tensors
from garbench.storage.formats import EXPORTED_RANKERS
from garbench.storage.thumbnails import GREY, unpack
from garbench.storage.workspace import Workspace
from garbench_builtin.bases.diffusers_pipeline import Pipeline
from own_model import pipelines


class Mirror(garbench.Method):
    """Every fifth sample is a mirrored training image, which `copy_rate` does not count."""

    name = "mirror"

    class Options(garbench.Options):
        table: str = ""

    def step(self):
        return {}

    def sample(self, n, condition=None):
        images = torch.rand_like(reals := self.task.reals(n)) * 2 - 1
        images[::5] = reals[::5].flip(3)
        return images


def tiles(sheet):
    return torch.from_numpy(np.stack(unpack(sheet))).movedim(3, 1).float()


def exported(cli, workspace, *flags):
    file = workspace.parent / "results.json"
    assert cli("export", file, "--overwrite", "--workspace", workspace, *flags).status == 0
    return {result.method: result for result in read_export(file)}


def test_mirrored_copies_are_greyed_and_the_other_pictures_stay(cli, workspace):
    def roughness(sheet):
        return tiles(sheet).diff().abs().mean((1, 2, 3))

    garbench.run(Mirror, preset="smoke", workspace=workspace, quiet=True)
    whole, shared = (exported(cli, workspace, *f)["mirror"] for f in (["--images", "all"], []))
    for name in ("samples", "axis"):
        before, after = (getattr(each.previews[0], name) for each in (whole, shared))
        noise = roughness(before) > 60
        assert before.copies == (~noise).nonzero()[:, 0].tolist()
        assert ((tiles(after)[~noise] - GREY).abs() < 8).all()
        assert (roughness(after)[noise] > 60).all()
    assert whole.previews[0].samples.copies


def test_a_picture_that_the_data_repeats_is_found_too():
    real = torch.randint(256, (60, 3, 16, 16), generator=torch.Generator().manual_seed(0)).byte()
    near = real[:2] // 4 * 4
    assert are_copies(near, torch.cat([real[:1].repeat(30, 1, 1, 1), real[2:]])).tolist() == [1, 0]


def test_pictures_that_an_earlier_release_stored_stay_until_they_are_checked(cli, workspace):
    for path in workspace.rglob("*.json"):
        if '"copies": [' in (text := path.read_text()):
            content = json.loads(text.replace('"copies": [', '"unknown": ['))
            path.write_text(json.dumps(content | {"seal": None}))
    assert exported(cli, workspace)["fbgan"].previews[0].samples is None
    assert exported(cli, workspace, "--images", "all")["fbgan"].previews[0].samples
    assert "training" not in cli("run", "--preset", "smoke", "--workspace", workspace).err
    assert exported(cli, workspace)["fbgan"].previews[0].samples


@pytest.mark.slow
def test_an_own_models_samples_and_folder_stay_unless_it_is_public(cli, tmp_path, monkeypatch):
    def shared():
        task = ("--base", f"diffusers:{model}", "--reward", "jpeg", "--set", "dataset.images=64")
        task += ("--preset", "smoke", "--methods", "base", "--metrics", "ms", "--samples", 40)
        assert cli("run", *task, "--workspace", tmp_path / "w").status == 0
        return exported(cli, tmp_path / "w")["base"].previews[0]

    model = pipelines.save(tmp_path / "a client" / "model", side=12)
    assert (shared().samples, shared().axis) == (None, None)
    cli("report", "--out", tmp_path / "report", "--workspace", tmp_path / "w")
    for file in (tmp_path / "results.json", tmp_path / "report" / "index.html"):
        assert "a client" not in file.read_text("utf-8")
        assert 'alt="Samples of' not in file.read_text("utf-8")
    monkeypatch.setattr(Pipeline, "is_public", lambda _: True)
    assert shared().samples


def test_a_model_is_public_if_the_hub_gives_it_to_anyone(monkeypatch):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            allowed = "/open/" in self.path or "Authorization" in self.headers
            self.send_response(200 if allowed else 401)
            self.end_headers()

    monkeypatch.setenv("HF_TOKEN", "made-up")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setattr(
            "huggingface_hub.hf_api.api.endpoint", f"http://127.0.0.1:{hub.server_port}"
        )
        found = [Pipeline.is_public(Pipeline.Options(source=s)) for s in ("a/open", "a/private")]
        hub.shutdown()
    assert found == [True, False]


@pytest.mark.parametrize(
    "text",
    [
        "/home/ann/My Secret/w.pt",
        "diffusers:/home/ann/Secret/w.pt",
        "table=/Secret/o'neill/w.pt rate=0.1",
        "OSError: [Errno 2] No such file: '/home/Secret/w.pt'",
        "file:///home/Secret/w.pt",
        r"C:\Users\Secret\w.pt",
        r"\\Secret\share\w.pt",
    ],
)
def test_folders_go_and_the_files_name_stays(text):
    shared = without_folders(text)
    assert ("Secret" in shared, "/w.pt" in shared, without_folders(shared)) == (False, True, shared)
    assert shared != without_folders(text.replace("Secret", "Other"))


@pytest.mark.parametrize(
    "text", ["google/ddpm-cifar10-32", "https://a.org/b/c", "share/0/open", "1 / 2 or 3/4", "./a/b"]
)
def test_what_is_no_absolute_path_stays(text):
    assert without_folders(text) == text


def test_an_export_names_no_folder_and_its_seeds_still_join_their_row(cli, workspace, monkeypatch):
    def run(seed, place):
        options = {"mirror.table": "/home/ann/table.csv"}
        garbench.run(Mirror, preset="smoke", seeds=[seed], set=options, workspace=place, quiet=True)

    def fail(self):
        raise OSError(f"cannot read {self.options.table}")

    monkeypatch.setattr(Mirror, "step", fail)
    run(0, workspace)
    run(
        1,
        other := shutil.copytree(
            workspace, workspace.with_name("other"), ignore=shutil.ignore_patterns("results")
        ),
    )
    assert exported(cli, other, "--images", "all")["mirror"].error.endswith("/table.csv")
    file = other.parent / "results.json"
    assert "/home/ann" not in file.read_text()
    cli("import", file, "--workspace", workspace)
    seeds = [r for r in recorded_results(Workspace(workspace)) if r.method == "mirror"]
    assert (len(seeds), len({r.row_key for r in seeds})) == (2, 1)


def test_exported_rankers_name_no_folder_and_keep_their_identity(workspace, tmp_path):
    _, _, (weights, facts) = next(stored_rankers(Workspace(workspace)))
    facts["ranker"]["options"]["weights"] = "/home/ann/w.pt"
    write_rankers(file := tmp_path / "r.safetensors", {"ranker": (weights, facts)})
    assert b"/home/ann" not in file.read_bytes()
    shared = read_tensors(file, EXPORTED_RANKERS)[1]["files"]["ranker"]
    assert ranker_identity(weights, shared) == ranker_identity(weights, facts)

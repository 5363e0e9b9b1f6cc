"""Whole commands on a user's own model."""

import shutil
import subprocess
import sys
from unittest.mock import Mock

import pytest
import torch
from PIL import Image

import garbench
from garbench import Aligner
from garbench.planning.registry import installed
from garbench.storage.workspace import Workspace
from garbench.training import checkpoints
from garbench.tuning.study_file import studies
from own_model import pipelines

pytestmark = pytest.mark.slow

ALIGNERS = [n for n, m in installed().plugins["method"].items() if issubclass(m, Aligner)]
BRIEF = {"base.sampling_steps": 3, "dataset.images": 64}


def red(images):
    return images[:, 0].mean((1, 2))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return pipelines.save(tmp_path_factory.mktemp("own") / "my model", side=12)


@pytest.fixture
def run(model, tmp_path):
    def run(methods, source=model, **settings):
        usual = {"preset": "smoke", "reward": red, "set": BRIEF, "metrics": "win_rate,ms"}
        where = {"base": f"diffusers:{source}", "workspace": tmp_path / "w", "quiet": True}
        return garbench.run(methods, **usual | where | settings).set_index("method")

    return run


def test_the_board_says_what_stands_in_and_what_cannot_run(cli, model, tmp_path):
    task = ("--preset", "smoke", "--base", f"diffusers:{model}", "--workspace", tmp_path)
    ended = cli("run", *task, "--reward", "jpeg", "--methods", "base,garnet,draft", "--wide")
    assert ended.status == 0, ended.err
    said = " ".join(ended.out.split())
    assert "base-samples · jpeg · smoke · on diffusers:my model · the reward judges itself" in said
    assert "the base's own samples stand for the real images" in said
    assert "% right" not in said + ended.err
    assert (
        "Skipping draft: it follows the reward's gradients, and this reward has none" in ended.err
    )
    assert "add --reward" in cli("run", *task).err


def test_every_aligner_runs_and_the_quickest_learners_raise_the_reward(run):
    """`benchmarks/own_model.py` gives the others the steps that they need."""
    rows = run([*ALIGNERS, "flow-dpo", "best-of-n"], steps=4, set=BRIEF | {"method.rate": 0.01})
    assert not any(rows["errors"])
    gains = rows["ms"] - rows["ms"]["base"]
    assert gains[[name for name in ALIGNERS if name != "base"]].all()
    assert gains[["draft", "fk-steering", "best-of-n"]].min() > 0.5


def test_an_interrupted_run_ends_as_an_unbroken_one(run, tmp_path, monkeypatch):
    save = checkpoints.save_checkpoint

    def interrupt(*arguments, **facts):
        save(*arguments, **facts)
        raise KeyboardInterrupt

    whole = run("nft", steps=27, workspace=tmp_path / "whole")
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save_checkpoint", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run("nft", steps=27)
    assert list(tmp_path.glob("w/jobs/*/checkpoint-*25.safetensors"))
    assert run("nft", steps=27)["ms"]["nft"] == whole["ms"]["nft"]


def test_the_key_follows_the_weights_and_a_run_outlives_them(run, model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    first, moved = run("base"), run("base", copy, set=BRIEF | {"base.slice_pixels": 500})
    assert first["runs"]["base"] == moved["runs"]["base"]
    before = garbench.load("base", workspace=tmp_path / "w").sample(2)
    pipelines.save(copy, side=12, seed=1)
    assert garbench.load("base", workspace=tmp_path / "w").sample(2).equal(before)
    assert run("base", copy)["board"]["base"] != first["board"]["base"]


@pytest.mark.parametrize("latent", [None, "VQModel"])
def test_a_run_needs_no_folder_and_its_copy_goes_with_it(run, cli, tmp_path, latent):
    key = run("base", pipelines.save(tmp_path / "model", latent=latent))["runs"]["base"][0]
    before, place = garbench.load(key, workspace=tmp_path / "w").sample(2), tmp_path / "w"
    shutil.rmtree(tmp_path / "model")
    cli("gc", "--remove", "--workspace", place)
    assert garbench.load(key, workspace=place).sample(2).equal(before)
    assert cli("remove", "base", "--workspace", place).status == 0
    cli("gc", "--remove", "--workspace", place)
    assert not list(place.glob("bases/*.safetensors"))


def test_neither_a_dry_run_nor_a_bad_reward_draws_the_stand_ins(run, cli, model, tmp_path):
    many, place = {"dataset.images": 10**5}, tmp_path / "w"
    with pytest.raises(garbench.InputError, match="one score an image"):
        run("base", judge=lambda images: images, set=many)
    task = ("--preset", "smoke", "--base", f"diffusers:{model}", "--set", "dataset.images=100000")
    assert cli("run", *task, "--reward", "jpeg", "--dry-run", "--workspace", place).status == 0
    assert len(list(place.glob("measured/*/*.safetensors"))) < 10


def test_tuning_keeps_the_pool_that_fits_and_starts_from_an_aligners_own_rate(model, tmp_path):
    task = {"base": f"diffusers:{model}", "reward": red, "preset": "smoke", "set": BRIEF}
    unseen = {"judge": lambda images: 1 / 0}
    garbench.tune("rwr", trials=1, steps=1, workspace=tmp_path, quiet=True, **task | unseen)
    [study] = studies(Workspace.open(tmp_path))
    assert (set(study.space), study.defaults["rate"]) == ({"rate", "beta"}, 3e-4)


def test_votes_on_a_folder_align_a_large_model(run, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for index in range(60):
        pixels = torch.randint(100, (5, 5, 3), dtype=torch.uint8) + 2 * index
        Image.fromarray(pixels.numpy()).resize((90, 90)).save(folder / f"{index}.png")
    lines = [f"{i}.png,{j}.png" for i in range(60) for j in range(i)]
    (votes := tmp_path / "votes.csv").write_text("\n".join(["winner,loser", *lines]))
    large, brief = pipelines.save(tmp_path / "large", side=72), {"base.sampling_steps": 2}
    task = {"dataset": folder, "comparisons": votes, "judge": "cnn", "steps": 1, "samples": 10}
    board = run("flow-dpo", large, reward=None, set=brief, **task)
    assert board["errors"]["flow-dpo"] == []
    assert garbench.load("flow-dpo", workspace=tmp_path / "w").sample(1).shape == (1, 3, 72, 72)


def test_a_blind_test_is_refused_before_any_vote_if_the_judge_was_not_stored(run, tmp_path):
    run("base")
    command = "garbench", "collect", "--runs", "base", "--no-browser", "--workspace", tmp_path / "w"
    # Another process, since this one still knows the function.
    ended = subprocess.run([sys.executable, "-m", *command], capture_output=True, timeout=120)
    assert (ended.returncode, b"does not store" in ended.stderr) == (2, True)


def test_an_oblong_model_takes_photos_of_its_own_size(run, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    rng = torch.Generator().manual_seed(0)
    for index, pixels in enumerate(torch.randint(256, (60, 16, 24, 3), generator=rng).byte()):
        Image.fromarray(pixels.numpy()).save(folder / f"{index}.png")
    oblong = pipelines.save(tmp_path / "oblong", side=(16, 24))
    assert run("base", oblong, dataset=folder, set={})["errors"]["base"] == []


def test_a_long_run_says_so_before_it_starts(cli, model, tmp_path, monkeypatch):
    stop = Mock(side_effect=garbench.InputError("It would draw now."))
    monkeypatch.setattr("garbench.protocol.preparation.base_samples", stop)
    task = ("run", "--preset", "smoke", "--base", f"diffusers:{model}", "--reward", "jpeg")
    assert "Without a GPU this takes" in cli(*task, "--steps", 10**7, "--workspace", tmp_path).err
    assert "Without a GPU" not in cli(*task, "--workspace", tmp_path).err

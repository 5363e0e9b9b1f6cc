"""--reward, and a reward as the judge."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import garbench
from garbench import InputError, Shape, Subject
from garbench.planning.rewards import admit
from tasks import choose

TASK = {"preset": "smoke", "steps": 2, "samples": 50, "metrics": "win_rate", "quiet": True}
FILE = """
from __future__ import annotations
import dataclasses, functools
from ink_scale import SCALE

@dataclasses.dataclass
class Unused:
    field: int

@functools.cache
def scale():
    return SCALE

def ink(images):
    return scale() * images.numpy().mean((1, 2, 3))
"""


def ink(images):
    return images.mean((1, 2, 3))


@pytest.mark.parametrize(
    ("reward", "said"),
    [
        (lambda x: ink(x).log(), "gave NaN or infinity"),
        (lambda x: x.mean((2, 3)), r"of shape \(7,\) for 7, and gave \(7, 1\)"),
        (lambda x: x.mean(), r"and gave \(\)"),
        (lambda x: np.ones(len(x)), "images the score 1, so it prefers none"),
        (lambda x: ink(x) - ink(x).mean(), "must not depend on its batch"),
        (lambda x: x[:, 2], "failed on floats in .* IndexError"),
    ],
)
@pytest.mark.parametrize("role", ["reward", "judge"])
def test_a_bad_one_is_refused_before_training(tmp_path, role, reward, said):
    with pytest.raises(InputError, match=said):
        garbench.run("gan2", workspace=tmp_path, **TASK | {"reward": ink, role: reward})
    assert not list(tmp_path.glob("jobs/*"))


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--reward", "jpg"], "jpeg"),
        (["--reward", "jpeg:5"], "takes nothing after a colon"),
        (["--reward", "classifier"], "MODEL:CLASS"),
        (["--reward", "classifier:resnet18:goldfsh"], "'goldfish'"),
        (["--reward", "classifier:resnet18:crane"], "134 or 517"),
        (["--reward", "classifier:none:1"], "no pretrained model"),
        (["--reward", "absent.py:f"], "Cannot read the reward"),
        (["--reward", __file__], "Name the function too"),
        (["--reward", f"{__file__}:inc"], "ink"),
        (["--reward", "jpeg", "--votes", 5], "in place of --votes"),
    ],
)
def test_a_wrong_name_says_what_to_write(cli, tmp_path, flags, said):
    ended = cli("run", "--preset", "smoke", "--workspace", tmp_path, *flags)
    assert (ended.status, said in ended.err) == (2, True), ended.err


def test_tuning_never_calls_the_judge_and_a_run_ranks_by_it(tmp_path):
    seen = tmp_path / "seen"

    def paper(images):
        seen.touch()
        return -ink(images)

    task = TASK | {"reward": ink, "judge": paper, "workspace": tmp_path / "w"}
    garbench.tune("best-of-n", trials=1, search="n", **task)
    assert not seen.exists()
    rows = garbench.run("best-of-n", tuned=True, **task | {"metrics": "ms,ms_proxy"})
    assert rows["ms"].tolist() == pytest.approx((-rows["ms_proxy"]).tolist(), abs=1e-5)
    assert set(rows["attr"]) == {"ink"}
    assert "judges itself" not in rows["board_name"][0]


def test_scores_are_not_reused_after_a_file_that_it_reads_has_changed(tmp_path):
    def scaled(images):
        return float((tmp_path / "scale").read_text()) * ink(images)

    (tmp_path / "scale").write_text("1")
    garbench.run("best-of-n", reward=scaled, workspace=tmp_path / "w", **TASK)
    (tmp_path / "scale").write_text("-1")
    with pytest.raises(InputError, match="scores the same images differently"):
        garbench.run("best-of-n", reward=scaled, workspace=tmp_path / "w", **TASK)


@pytest.mark.filterwarnings("ignore:.*weight_norm")
def test_a_network_is_frozen_in_a_copy_and_a_noisy_reward_is_taken(tmp_path):
    nn = torch.nn
    normed = nn.utils.weight_norm(nn.Conv2d(1, 1, 1))  # which `deepcopy` refuses
    network = nn.Sequential(nn.BatchNorm2d(1), normed, nn.AdaptiveAvgPool2d(1), nn.Flatten(0))
    network.register_buffer("mask", torch.tensor(-torch.inf))
    noisy = {"judge": lambda images: ink(images) + torch.randn(len(images)) / 50}
    rows = garbench.run("best-of-n", reward=network, workspace=tmp_path, **TASK | noisy)
    assert rows["win_rate"][rows["method"] == "best-of-n"].notna().all()
    assert (network.training, int(network[0].num_batches_tracked)) == (True, 0)


def test_the_key_follows_the_code_and_the_values_that_it_uses():
    def scaled(by):
        return lambda images: by * ink(images)

    names = [admit(each) for each in (scaled(1), scaled(1), scaled(2), torch.nn.Linear(1, 1))]
    assert names[0] == names[1]
    assert len(set(names)) == 3


@pytest.mark.slow
def test_a_file_serves_workers_and_is_needed_again_only_to_sample_with_it(cli, tmp_path):
    (file := tmp_path / "mine.py").write_text(FILE)
    (tmp_path / "ink_scale.py").write_text("SCALE = 2")
    reward, place = ("--reward", f"{file}:ink"), ("--workspace", tmp_path / "w")
    brief = ("--preset", "smoke", "--steps", "2", "--metrics", "win_rate", "--jobs", "2")
    command = [sys.executable, "-m", "garbench", "run", "--methods", "best-of-n,gan2,gr"]
    ran = subprocess.run([*command, *brief, *reward, *place], capture_output=True, text=True)
    assert (ran.returncode, "Skipping gr" in ran.stderr) == (0, True), ran.stderr
    assert cli("sample", "gan2", "--out", tmp_path / "a", *place).status == 0
    assert "with --reward" in cli("sample", "best-of-n", "--out", tmp_path / "b", *place).err
    assert cli("sample", "best-of-n", "--out", tmp_path / "b", *reward, *place).status == 0


def test_jpeg_prefers_what_is_smooth():
    choice, flat = choose("reward", "jpeg"), torch.zeros(1, 3, 32, 32)
    jpeg = choice.plugin(choice.options, Subject(shape=Shape(3, 32, 32), attribute="jpeg"))
    smooth, rough = jpeg(torch.cat([flat, torch.rand_like(flat)]))
    assert -0.7 < smooth < -0.5 > -1.2 > rough


@pytest.mark.pretrained
def test_a_classifier_prefers_its_class():
    from sklearn.datasets import load_sample_images

    temple, flower = torch.tensor(np.stack(load_sample_images().images)).permute(0, 3, 1, 2)
    choice = choose("reward", "classifier", source="resnet18.a1_in1k:daisy")
    reward = choice.plugin(choice.options, Subject(shape=Shape(*temple.shape), attribute="daisy"))
    reward.fetch()
    low, high = reward.eval()(garbench.to_float(torch.stack([temple, flower])))
    assert high > low + 4

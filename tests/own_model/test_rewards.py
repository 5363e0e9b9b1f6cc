"""--reward, and a reward as the judge."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest
import torch

import garbench
from garbench import InputError, Shape, Subject
from garbench.core.seeding import seed_everything
from garbench.planning.registry import installed
from garbench.planning.rewards import admit
from garbench.protocol.reward_probes import guides
from garbench.protocol.rewards import unit_of
from prepared_tasks import preparation_for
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
        (lambda x: x[:, 0, 0, :2], r"of shape \(7,\) for 7, and gave \(7, 2\)"),
        (lambda x: ({"ink": ink(x), "avg": ink(x)}, {}), "returned a dict of 'ink', 'avg'. Return"),
        (lambda x: torch.nn.Dropout()(ink(x)), r"as far apart as different ones.*eval\(\)"),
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
        (["--reward", "classifier:vit_base_patch32_clip_224.openai:3"], "has no classes"),
        (["--reward", "classifier:resnet200:goldfish"], "no weights of resnet200"),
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


def prepared(folder, reward, **more):
    spec = {"dataset": "shapes", "preset": "smoke", "reward": admit(reward)} | more
    return preparation_for(folder, **spec)


def key_of(folder, reward):
    return prepared(folder, reward).draw().fittings["proxy", reward.__name__].key


def test_after_an_edit_to_a_file_that_it_reads_a_run_gives_what_a_new_workspace_does(tmp_path):
    def capped(images):
        return ink(images) - 10 * (ink(images) > float((tmp_path / "most").read_text()))

    def board(workspace):
        rows = garbench.run("best-of-n", reward=capped, workspace=tmp_path / workspace, **TASK)
        return rows[["board", "win_rate"]].to_dict()

    (tmp_path / "most").write_text("9")
    first = board("w")
    (tmp_path / "most").write_text(
        str(float(prepared(tmp_path, ink).corpus.attributes["ink"].scores.quantile(0.9)))
    )
    assert first != board("w") == board("new")


def test_its_key_follows_a_file_even_where_no_real_image_shows_the_edit(tmp_path):
    def capped(images):
        with (tmp_path / "log").open("a") as log:
            log.write("called")
        assert (tmp_path / "log").read_text()
        return ink(images).clamp(max=float((tmp_path / "most").read_text()))

    keys = []
    for most in "898":
        (tmp_path / "most").write_text(most)
        keys.append(key_of(tmp_path, capped))
    assert keys[0] == keys[2] != keys[1]


def test_its_key_follows_the_score_of_any_one_image_but_not_rounding(tmp_path, monkeypatch):
    best = float(prepared(tmp_path, ink).corpus.attributes["ink"].scores.max())

    def nudged(images):
        return ink(images) + float(os.getenv("BONUS")) * (ink(images) > best - 1e-6)

    keys = []
    for bonus in ("0", "1e-6", "0.01"):
        monkeypatch.setenv("BONUS", bonus)
        keys.append(key_of(tmp_path, nudged))
    assert keys[0] == keys[1] != keys[2]


def built(function):
    plugin = installed().get("reward", admit(function))
    return plugin(plugin.Options(), Subject(shape=Shape(1, 4, 4), attribute="any"))


def test_a_call_leaves_the_random_state_alone_and_repeats_its_own_noise():
    def drawn():
        return torch.rand(()).item() + np.random.rand() + random.random()

    def seeded(images):
        seed_everything(1)
        return ink(images)

    images, noisy = torch.zeros(3, 1, 4, 4), built(lambda images: ink(images) + drawn())
    seed_everything(0)
    wanted = drawn()
    seed_everything(0)
    first, _ = noisy(images), built(seeded)(images)
    assert drawn() == wanted
    assert noisy(images).equal(first)


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize(
    "reward",
    [
        lambda x: ink(x)[:, None],
        lambda x: (ink(x).numpy(), {}),
        lambda x: (ink(x).tolist(), None),
        lambda x: tuple(ink(x).tolist()),
        lambda x, prompts=None, metadata=None: ink(x),
        lambda x, prompts, metadata: (2 * ink(x) - len(prompts) / len(metadata), {}),
        lambda x: (x.flatten(1) @ torch.full((16,), 1 / 16)).numpy(),
    ],
)
def test_the_forms_that_other_trainers_use_are_taken_in_any_precision(reward, count):
    images = torch.rand(count, 1, 4, 4, generator=torch.Generator().manual_seed(0)).bfloat16()
    with torch.autocast("cpu"):
        scores = built(reward)(images)
    assert scores.tolist() == pytest.approx(ink(images.float()).tolist(), abs=1e-6)


@pytest.mark.parametrize(
    ("reward", "said"),
    [
        (ink, None),
        (lambda x: -((255 * x).round().clamp(0, 255).mean((1, 2, 3)) - 118).abs(), "[0, 1]"),
        (lambda x: (255 * x).int().byte().float().mean((1, 2, 3)), "[0, 1]"),
        (lambda x: ink(x) + torch.randn(len(x)) * 1e-3, None),
        (lambda x: (9 + ink(x)) * (torch.rand(len(x)) > 0.03), None),
        (lambda x: ink(x) + torch.randn(len(x)) * ink(x).std() / 2, "eval()"),
    ],
)
def test_the_board_doubts_one_that_is_noisy_or_was_written_for_another_range(
    tmp_path, reward, said
):
    doubts = prepared(tmp_path, reward).doubts
    assert [said in doubt for doubt in doubts] == [True] * bool(said)


def test_a_rare_score_for_failure_does_not_stretch_the_unit():
    scores = 0.67 + torch.randn(200, generator=torch.Generator().manual_seed(0)) / 50
    assert unit_of(scores) == pytest.approx((float(scores.mean()), float(scores.std())))
    failing = scores.where(torch.arange(200) % 20 > 0, 0)
    assert unit_of(failing) == pytest.approx(unit_of(scores), rel=0.05)
    rarely_won = (torch.arange(200) < 5).float()
    assert unit_of(rarely_won)[1] == pytest.approx(float(rarely_won.std()))


@pytest.mark.parametrize(
    ("reward", "wanted"),
    [
        (ink, True),
        (lambda x: (20 * ink(x)).sin() + ink(x).detach() / 10, True),
        (lambda x: ink(x) + torch.randn(len(x)) / 100, True),
        (lambda x: ink(x).detach() + ink(x) / 100, False),
        (lambda x: (1000 * ink(x)).sin() + torch.randn(len(x)), True),
        (lambda x: ink(x).sign() + ink(x).round(decimals=1) + ink(x) / 100, False),
        (lambda x: ink(x.round()), False),
        (lambda x: ink(x).numpy(), False),
    ],
)
def test_gradients_count_only_if_they_follow_the_main_term(reward, wanted):
    images = torch.randint(256, (40, 1, 4, 4), generator=torch.Generator().manual_seed(0)).byte()
    assert guides(built(reward), images, torch.device("cpu")) == wanted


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
    with torch.autocast("cpu"):
        assert (reward(garbench.to_float(flower[None]).bfloat16()) - high).abs() < 0.1

"""Whole commands on pipelines that take prompts."""

import json
import shutil
import subprocess
import sys

import diffusers
import pytest
import torch
from safetensors import safe_open

import garbench
from garbench import Aligner, InputError, Prompt, Prompts, Shape, Subject, to_float
from garbench.collecting.blind_test import BlindTest
from garbench.core.isolation import CPU
from garbench.core.seeding import seed_everything
from garbench.evaluation.checks import would_be_poor
from garbench.evaluation.samples import Samples
from garbench.planning.registry import installed
from garbench.protocol.base_samples import base_samples
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.storage.workspace import Workspace
from garbench.training import checkpoints
from garbench_builtin.bases.diffusers_pipeline import Pipeline
from garbench_builtin.methods.rwr import Rwr
from garbench_builtin.rewards.siglip import Siglip
from own_model import pipelines, plain_diffusers, text_to_image
from prepared_tasks import prepared_for

pytestmark = pytest.mark.slow

ALIGNERS = [n for n, m in installed().plugins["method"].items() if issubclass(m, Aligner)]
COLOURS = ("red", "green", "blue")
PROMPTS = [f"{colour} {digit}" for colour in COLOURS for digit in range(5)]
BRIEF = {"base.sampling_steps": 2, "dataset.images": 32}


def coloured(images, prompts):
    wanted = [COLOURS.index(prompt.split()[0]) for prompt in prompts]
    return images.mean((2, 3))[range(len(images)), wanted]


def offset(images, prompts):
    return coloured(images, prompts) + torch.tensor([5.0 * PROMPTS.index(p) for p in prompts])


def red(images):
    return images[:, 0].mean((1, 2))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prompted")
    (folder / "prompts.txt").write_text("\n".join(PROMPTS))
    for family in text_to_image.FAMILIES:
        text_to_image.save(folder / family, family)
    return folder


@pytest.fixture
def run(folder, tmp_path):
    def run(methods, model="sd1", **settings):
        usual = {"preset": "smoke", "reward": coloured, "set": BRIEF, "steps": 2, "quiet": True}
        where = {"base": f"diffusers:{folder / model}", "prompts": folder / "prompts.txt"}
        where |= {"workspace": tmp_path / "w", "metrics": "win_rate,ms"}
        return garbench.run(methods, **usual | where | settings).set_index("method")

    return run


@pytest.mark.parametrize(
    ("family", "dtype", "tolerance"),
    [*((family, "auto", 0.002) for family in text_to_image.FAMILIES), ("sd3", "bfloat16", 0.1)],
)
def test_untouched_it_draws_the_pipelines_pictures(folder, family, dtype, tolerance):
    texts = ["3", "0"] if family == "classes" else PROMPTS[4:6]
    prompts = Prompts([Prompt(text, {}) for text in texts], [], [])
    options = Pipeline.Options(source=str(folder / family), sampling_steps=4, dtype=dtype)
    base = Pipeline.built(options, Pipeline.native_shape(options), prompts).requires_grad_(False)
    noise = torch.randn(2, base.code_size, generator=torch.Generator().manual_seed(0))
    ours = base.decode(base.generate(prompts.write(noise, torch.arange(2))))
    start = noise[:, :-1].reshape(2, *base.code_shape)
    theirs = plain_diffusers.pictures(folder / family, start, texts, 4)
    assert (ours - theirs).abs().max() < tolerance
    other = base.decode(base.generate(prompts.write(noise, torch.tensor([1, 0]))))
    assert (ours - other).abs().max() > 0.004


def test_plain_diffusers_draws_what_was_measured_from_what_is_saved(
    run, folder, tmp_path, cli, monkeypatch
):
    monkeypatch.setattr("garbench.execution.scaling.find_scale", lambda *_: 0.7)
    pipelines.save(folder / "pixels")
    pipelines.save(folder / "latents", latent="AutoencoderKL")
    jobs, measured = {}, {}
    for model in (*text_to_image.FAMILIES, "pixels", "latents"):
        place, out, text = tmp_path / model, tmp_path / f"{model}-out", model.startswith("sd")
        task = {"set": BRIEF | {"rwr.rate": 0.02, "rwr.pool": 8}, "workspace": place, "samples": 10}
        task |= {} if text else {"prompts": None, "reward": red}
        row = run("rwr", model, drift=2, **task).loc["rwr"]
        assert cli("save", "rwr", "--out", out, "--workspace", place).status == 0
        assert f"Win rate: {row['win_rate']:.3f}" in (out / "README.md").read_text()
        sampler = garbench.load("rwr", workspace=place)
        assert sampler.scale == 0.7
        measured[model], base = sampler.sample(10), sampler.method.task.base
        untouched = garbench.load("rwr", workspace=place, scale=0).sample(10)
        assert (measured[model].int() - untouched).abs().max() > 5
        seed_everything("sample", 0, None, 0)
        noise = torch.randn(base.batch_size, base.code_size)[:10, : -1 if base.prompts else None]
        jobs[model] = {"noise": noise.reshape(10, *base.code_shape), "prompts": sampler.prompts(10)}
        files = {"source": str(folder / model), "lora": str(out)} if text else {"source": str(out)}
        jobs[model] |= {"steps": 2, **files}
    torch.save(jobs, tmp_path / "jobs.pt")
    subprocess.run(
        [sys.executable, "-P", plain_diffusers.__file__, tmp_path / "jobs.pt"], check=True
    )
    for model, theirs in torch.load(tmp_path / "jobs.pt").items():
        assert (to_float(measured[model]) - theirs).abs().max() <= 1 / 127.5, model  # a grey level


class Outsider(Aligner):
    name = "outsider"

    def loss(self):
        with torch.no_grad():
            codes = self.generate(8, self.flow)
            weights = self.softmax(self.reward(codes), codes)
        return weights @ self.error(self.flow, *self.corrupt(codes))


def test_methods_run_and_a_constant_for_each_prompt_changes_nothing(run, caplog):
    methods = [*ALIGNERS, "flow-dpo", "best-of-n", "garnet", Outsider, "fbgan"]
    more = {"method.rate": 0.003, "method.pool": 16, "base.sampling_steps": 3}
    task = {"model": "sd2", "set": BRIEF | more}
    rows, shifted = (run(methods, reward=reward, **task) for reward in (coloured, offset))
    assert "Skipping fbgan rate=0.003: it may compare samples of different prompts" in caplog.text
    assert not any(rows["errors"])
    assert "misreads" not in caplog.text
    assert (
        len(rows[rows["runs"].map(bool) & ~rows.index.str.startswith("real")]) == len(methods) - 1
    )
    assert rows["win_rate"][["best-of-n", "fk-steering"]].min() > 0.65
    assert [*rows.index[rows["ms"] == rows["ms"]["base"]]] == ["base"]
    for metric, tolerance in {"win_rate": 0.01, "ms": 0.02, "diversity": 0.01, "kl": 0.1}.items():
        assert (rows[metric] - shifted[metric]).abs().max() < tolerance, metric


class OwnNoise(Aligner):
    name = "own-noise"

    def loss(self):
        codes = self.noise(4)
        return self.flow(codes + torch.randn_like(codes), torch.rand(4)).square().mean()


class OwnScores(Aligner):
    name = "own-scores"

    def loss(self):
        return self.task.proxy(self.base.as_images(self.generate(4, self.flow))).mean()


class OwnChoice(Aligner):
    name, takes_prompts = "own-choice", True

    def loss(self):
        return self.flow(self.noise(2), torch.rand(2)).mean()

    def sample(self, n, condition=None):
        return super().sample(n).flip(0)


def test_a_limit_on_the_comparisons_holds_for_all_prompts_together(run, tmp_path):
    run("base", set=BRIEF | {"preferences.limit": 10})
    assert len(garbench.load("base", workspace=tmp_path / "w").method.task.lists) == 10


def test_a_curves_point_is_set_beside_the_bases_samples_of_its_own_prompts(folder, tmp_path):
    task = {"base": f"diffusers:{folder / 'sd1'}", "prompts": folder / "prompts.txt"}
    setup = prepared_for(tmp_path, reward="jpeg", set=BRIEF, **task).setup
    would_be_poor({}, setup, 16, CPU)
    first = Samples.of(setup, {None: setup.real.images[:16]}, CPU)
    [metric] = (each for each in setup.metrics if each.name == setup.quality)
    assert first.measure(metric).values.items() <= setup.quality_scale[16][0].items()


def test_a_method_that_mixes_prompts_up_is_stopped(run):
    errors = run(["base", OwnNoise, OwnScores, OwnChoice])["errors"]
    assert "lost their prompts" in errors["own-noise"][0]
    assert "may compare scores of different prompts" in errors["own-scores"][0]
    assert "not of the prompts that were asked for" in errors["own-choice"][0]


def test_a_row_is_measured_against_the_base_on_its_own_unseen_prompts(run, tmp_path, cli):
    lines = [json.dumps({"prompt": text, "channel": n}) for n, text in enumerate(["<b>a", "b"])]
    (test := tmp_path / "test.jsonl").write_text("\n".join(lines))

    def as_in_ddpo(images, prompts, metadata):
        assert images.min() >= 0
        return images.mean((2, 3))[range(len(images)), [m.get("channel", 2) for m in metadata]], {}

    rows = run("base", reward=as_in_ddpo, test_prompts=test, samples=20)
    sampler = garbench.load("base", workspace=tmp_path / "w")
    assert {each.text for each in sampler.method.task.base.prompts.train} < set(PROMPTS)
    channels = torch.tensor([int(text == "b") for text in sampler.prompts(20)])
    own = sampler.sample(20).float().mean((2, 3))[range(20), channels]

    base = sampler.method.task.base
    frozen = FrozenNetwork(base, "", base.prompts.in_turn(garbench.Part.TEST, 20))
    pool = base_samples(frozen, 160, torch.device("cpu"), None)
    rivals = pool.float().mean((2, 3))[range(160), channels.repeat(8)]
    same = channels[:, None] == channels.repeat(8)
    wins = (((own[:, None] - rivals).sign() + 1) / 2 * same).sum(1) / same.sum(1)
    assert rows["win_rate"]["base"] == pytest.approx(float(wins.mean()), abs=0.003)
    assert cli("report", "--out", tmp_path / "r", "--workspace", tmp_path / "w").status == 0
    page = "".join(file.read_text() for file in (tmp_path / "r").rglob("*.html"))
    assert "<li>&lt;b&gt;a</li>" in page


def test_no_file_holds_the_model_or_a_pool_and_other_weights_are_refused(
    run, folder, tmp_path, monkeypatch
):
    save, model = checkpoints.save_checkpoint, shutil.copytree(folder / "sd1", tmp_path / "model")

    def interrupt(*arguments, **facts):
        save(*arguments, **facts)
        raise KeyboardInterrupt

    whole = run(Rwr, steps=27, workspace=tmp_path / "whole")
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save_checkpoint", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run(Rwr, model, steps=27)
    [checkpoint], [base] = (tmp_path.glob(f"w/{f}.safetensors") for f in ("jobs/*/ch*", "bases/*"))
    assert "codes" not in safe_open(checkpoint, "pt").keys()  # noqa: SIM118
    assert {key.split(".")[0] for key in safe_open(base, "pt").keys()} == {"flow", "settings"}  # noqa: SIM118
    assert run(Rwr, model, steps=27)["ms"]["rwr"] == whole["ms"]["rwr"]
    text_to_image.save(model, seed=1)
    with pytest.raises(InputError, match=r"weights of .* have changed"):
        garbench.load("rwr", workspace=tmp_path / "w")


def test_tuning_sees_no_test_prompt_and_a_dry_run_works(run, folder, tmp_path, cli, monkeypatch):
    read, seen = Prompts.at, set()
    monkeypatch.setattr(Prompts, "at", lambda *a: seen.update(p.text for p in read(*a)) or read(*a))
    task = {"base": f"diffusers:{folder / 'sd1'}", "prompts": folder / "prompts.txt"}
    brief = {"reward": coloured, "preset": "smoke", "set": BRIEF, "steps": 2, "quiet": True}
    garbench.tune("rwr", trials=1, workspace=tmp_path / "w", **task, **brief)
    tuned_on = set(seen)
    assert run("rwr", tuned=True)["errors"]["rwr"] == []
    measured_on = set(garbench.load("rwr", workspace=tmp_path / "w").prompts(16))
    assert len(measured_on) == 2
    assert measured_on <= seen - tuned_on
    flags = [each for name, value in task.items() for each in (f"--{name}", value)]
    ended = cli(
        "run", *flags, "--reward=jpeg", "--preset=smoke", "--dry-run", "--workspace", tmp_path
    )
    assert (ended.status, "could not be timed" in ended.err) == (0, False), ended.err


def test_a_file_that_only_an_unseen_prompt_names_is_part_of_the_key(run, tmp_path):
    (weight := tmp_path / "weight").write_text("1")
    (unseen := tmp_path / "unseen.txt").write_text("a new prompt")

    def weighted(images, prompts):
        signs = [float(weight.read_text()) if "new" in each else 1 for each in prompts]
        return images.mean((1, 2, 3)) * torch.tensor(signs)

    before = run("base", reward=weighted, test_prompts=unseen).board["base"]
    weight.write_text("-1")
    assert run("base", reward=weighted, test_prompts=unseen).board["base"] != before


def test_save_spares_the_base_and_writes_no_pipeline_that_would_draw_wrongly(run, tmp_path):
    model = pipelines.save(tmp_path / "euler", diffusers.EulerDiscreteScheduler())
    run("rwr", model, prompts=None, reward=red, set=BRIEF | {"rwr.pool": 8})
    with pytest.raises(InputError, match="holds the base itself"):
        garbench.save("rwr", model, overwrite=True, workspace=tmp_path / "w")
    out = garbench.save("rwr", tmp_path / "out", workspace=tmp_path / "w")
    assert {path.name for path in out.iterdir()} == {"README.md", "scheduler", "unet"}


def test_what_cannot_work_is_refused_with_its_cause(run, folder, tmp_path):
    other = shutil.copytree(folder / "sd1", tmp_path / "xl")
    index = (other / "model_index.json").read_text()
    (other / "model_index.json").write_text(index.replace("DiffusionPipe", "DiffusionXLPipe"))
    for cause, settings in {
        "is a StableDiffusionXLPipeline": {"model": other},
        "Add --prompts FILE": {"prompts": None},
        "Prompts need a --base": {"base": None},
        "as --judge a reward": {"judge": "cnn"},
        "Line 1 of .*class 'red 0'": {"model": "classes"},
        "multiple of 2": {"set": {"base.size": 17}},
        "rank cannot be 0": {"set": {"base.rank": 0}},
        "reads prompts": {"model": pipelines.save(tmp_path / "plain"), "prompts": None},
    }.items():
        with pytest.raises(InputError, match=cause):
            run("base", **settings)
    run("best-of-n", set=BRIEF | {"base.size": 24})
    assert garbench.load("best-of-n", workspace=tmp_path / "w").method.task.base.shape[1] == 24
    with pytest.raises(InputError, match="shows no prompts"):
        BlindTest(Workspace.open(tmp_path / "w"), ["best-of-n"], None)
    with pytest.raises(InputError, match="best-of-n has no such weights"):
        garbench.save("best-of-n", tmp_path / "out", workspace=tmp_path / "w")
    with pytest.raises(InputError, match="is not empty"):
        garbench.save("best-of-n", other, workspace=tmp_path / "w")


@pytest.mark.pretrained
def test_siglip_prefers_the_picture_that_fits():
    images = -torch.ones(2, 3, 16, 16)
    images[0, 0] = images[1, 2] = 1
    reward = Siglip(Siglip.Options(), Subject(shape=Shape(3, 16, 16), attribute="siglip"))
    prompts = [Prompt(f"A plain {colour} picture.", {}) for colour in ("red", "blue")]
    assert (reward(images, prompts) > reward(images, prompts[::-1]) + 3).all()

"""A diffusers pipeline as a base."""

import copy
import json
from pathlib import Path

import diffusers
import pytest
import torch

from garbench import InputError, to_float
from garbench_builtin.bases.shared.pipeline_files import PipelineFiles
from own_model import pipelines

STEPS, GREY_LEVEL = 4, 2 / 255


def noise_for(base, count=3):
    return torch.randn(count, *base.code_shape, generator=torch.Generator().manual_seed(1))


def ours(base, noise):
    return base.decode(base.generate(noise.flatten(1)))


def theirs(pipeline, count, steps):
    pipeline.set_progress_bar_config(disable=True)
    rng = torch.Generator().manual_seed(1)
    images = pipeline(count, rng, eta=0.0, num_inference_steps=steps, output_type="np").images
    return torch.from_numpy(images).permute(0, 3, 1, 2) * 2 - 1


@pytest.mark.parametrize("prediction", ["epsilon", "v_prediction", "sample"])
@pytest.mark.parametrize("spacing", ["leading", "trailing"])
def test_it_draws_what_ddim_does(tmp_path, prediction, spacing):
    how = {"prediction_type": prediction, "timestep_spacing": spacing, "beta_end": 0.002}
    pipelines.save(tmp_path, diffusers.DDPMScheduler(clip_sample=False, **how))
    base, wanted = pipelines.base_of(tmp_path), diffusers.DDIMPipeline.from_pretrained(tmp_path)
    images = ours(base, noise_for(base))
    assert (images.abs() < 1).float().mean() > 0.3
    assert (images - theirs(wanted, 3, STEPS)).abs().max() < 1e-3


@pytest.mark.parametrize("kind", ["VQModel", "AutoencoderKL"])
def test_a_latent_pipeline_draws_its_own_images_and_keeps_its_codes(tmp_path, kind):
    scheduler = diffusers.DDIMScheduler(clip_sample=False, beta_end=0.002)
    base = pipelines.base_of(pipelines.save(tmp_path, scheduler, latent=kind))
    wanted = theirs(diffusers.LDMPipeline.from_pretrained(tmp_path), 3, STEPS)
    assert (ours(base, noise_for(base)) - wanted).abs().max() < 1e-3
    codes = 30 * base.encode(wanted)
    assert codes.abs().max() > 4
    kept = base.as_codes(to_float(base.stored(base.as_images(codes))))
    assert (kept - codes).abs().max() < 1e-4


@torch.no_grad()
def test_a_flow_takes_its_schedulers_steps(tmp_path):
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler(shift=3)
    base = pipelines.base_of(pipelines.save(tmp_path, scheduler))
    unet, x = diffusers.UNet2DModel.from_pretrained(tmp_path / "unet"), noise_for(base)
    scheduler.set_timesteps(STEPS)
    for timestep in scheduler.timesteps:
        x = scheduler.step(unet(x, timestep).sample, timestep, x).prev_sample
    assert (ours(base, noise_for(base)) - x.clamp(-1, 1)).abs().max() < 1e-3


@pytest.mark.slow
@pytest.mark.pretrained
def test_the_real_cifar_model_draws_what_its_own_sampler_does():
    base = pipelines.base_of("google/ddpm-cifar10-32", sampling_steps=5)
    folder = PipelineFiles("google/ddpm-cifar10-32").folder
    scheduler = diffusers.DDIMScheduler.from_pretrained(folder, clip_sample=False)
    own = diffusers.DDIMPipeline(diffusers.UNet2DModel.from_pretrained(folder), scheduler)
    assert (ours(base, noise_for(base, 1)) - theirs(own, 1, 5)).abs().max() < GREY_LEVEL / 4


def test_its_noisy_steps_keep_the_marginals(tmp_path):
    base = pipelines.base_of(pipelines.save(tmp_path))
    code, noise = torch.full((20_000, 1), 0.7), torch.randn(20_000, 1)
    for now, then in zip(base.times, base.times[1:], strict=False):
        t = torch.full((len(code),), now)
        mean, deviation = base.transition(noise - code, code.lerp(noise, now), t, 1.0)
        x = mean + deviation * torch.randn_like(mean) * (then >= base.quiet_below)
        assert deviation.min() > 0.04
        assert [x.mean(), x.std()] == pytest.approx([0.7 * (1 - then), then], abs=0.02)


def test_copies_of_the_flow_hold_an_adapter_and_share_the_network(tmp_path):
    base = copy.deepcopy(pipelines.base_of(pipelines.save(tmp_path), slice_pixels=512))
    tuned = copy.deepcopy(base.flow).requires_grad_()
    assert tuned.unet.network is base.flow.unet.network is base.unet
    assert all("lora_" in name for name in tuned.names)
    x, t = noise_for(base, 5).flatten(1), torch.full((5,), 0.5)
    before = base.flow(x, t)
    assert tuned(x, t).equal(before)
    tuned(x, t).square().sum().backward()
    sliced = [each.grad.clone() for each in tuned.parameters()]
    tuned.zero_grad()
    tuned.most = 5
    tuned(x, t).square().sum().backward()
    for each, gradient in zip(tuned.parameters(), sliced, strict=True):
        assert each.grad == pytest.approx(gradient, rel=1e-2, abs=1e-3)
    torch.optim.SGD(tuned.parameters(), 1e-3).step()
    assert not tuned(x, t).equal(before)
    assert base.flow(x, t).equal(before)


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def as_pickle(folder):
    unet = diffusers.UNet2DModel.from_pretrained(folder / "unet")
    unet.save_pretrained(folder / "unet", safe_serialization=False)
    next(folder.glob("unet/*.safetensors")).unlink()


def with_own_code(folder):
    (folder / "unet/mine.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    edit(folder / "model_index.json", unet=["mine", "UNet2DModel"])


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda f: edit(f / "model_index.json", tokenizer=["transformers", "T"]), "needs a prompt"),
        (lambda f: edit(f / "unet/config.json", num_class_embeds=10), "needs a class"),
        (
            lambda f: edit(f / "model_index.json", scheduler=["diffusers", "ScoreSdeVeScheduler"]),
            "cannot follow",
        ),
        (
            lambda f: edit(f / "unet/config.json", layers_per_block=2),
            "lacks the weights|Cannot load",
        ),
        (lambda f: (f / "model_index.json").unlink(), "save_pretrained writes it"),
        (as_pickle, "has no safetensors"),
        (with_own_code, "diffusers' own"),
    ],
)
def test_what_cannot_be_used_is_refused_with_the_reason(tmp_path, spoil, said):
    spoil(pipelines.save(tmp_path))
    with pytest.raises(InputError, match=said):
        pipelines.base_of(tmp_path)
    assert not Path(tmp_path, "ran").exists()


def test_without_the_extra_it_says_what_to_install(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("garbench_builtin.bases.shared.pipeline_files.find_spec", lambda _: None)
    ended = cli("run", "--base", "diffusers:any", "--reward", "jpeg", "--workspace", tmp_path)
    assert (ended.status, "pip install 'garbench[diffusers]'" in ended.err) == (2, True)

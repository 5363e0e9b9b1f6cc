"""A diffusers pipeline as a base."""

import copy
import json
from pathlib import Path

import diffusers
import pytest
import torch

from garbench import InputError, to_float
from garbench_builtin.bases.shared.denoiser import Layer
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
@pytest.mark.parametrize("spacing", ["leading", "trailing", "linspace"])
def test_it_draws_what_ddim_does(tmp_path, prediction, spacing):
    how = {"prediction_type": prediction, "timestep_spacing": spacing, "beta_end": 0.002}
    pipelines.save(tmp_path, diffusers.DDPMScheduler(**how))
    base, wanted = pipelines.base_of(tmp_path), diffusers.DDIMPipeline.from_pretrained(tmp_path)
    images = ours(base, noise_for(base))
    assert (images.abs() < 1).float().mean() > 0.3
    assert (images - theirs(wanted, 3, STEPS)).abs().max() < 1e-3


V = {"prediction_type": "v_prediction"}


@pytest.mark.parametrize(
    ("saved", "sampler", "settings"),
    [
        ("DDPM", "DDIM", {"beta_schedule": "squaredcos_cap_v2", "timestep_spacing": "trailing"}),
        ("DDPM", "DDIM", {"clip_sample": False, **V}),
        ("DDPM", "DDIM", {"clip_sample_range": 0.5, "variance_type": "fixed_large"}),
        ("DDPM", "DDIM", {"thresholding": True, "sample_max_value": 3.0, **V}),
        ("DDIM", "DDIM", {"set_alpha_to_one": False, "steps_offset": 1}),
        ("DDIM", "DDIM", {"rescale_betas_zero_snr": True, "timestep_spacing": "trailing", **V}),
        ("PNDM", "DDIM", {"skip_prk_steps": True}),
        ("DPMSolverMultistep", "DDIM", {"solver_order": 3}),
        ("DPMSolverMultistep", "EulerDiscrete", {"use_karras_sigmas": True, **V}),
        ("HeunDiscrete", "EulerDiscrete", {"timestep_spacing": "leading", **V}),
        ("EulerDiscrete", "EulerDiscrete", {"timestep_type": "continuous", **V}),
        ("EulerDiscrete", "EulerDiscrete", {"final_sigmas_type": "sigma_min", "beta_end": 0.002}),
    ],
)
@torch.no_grad()
def test_it_follows_the_saved_settings(tmp_path, saved, sampler, settings):
    scheduled(saved, **settings)(tmp_path)
    base = pipelines.base_of(tmp_path, sampling_steps=6)
    unet = diffusers.UNet2DModel.from_pretrained(tmp_path / "unet")
    scheduler = getattr(diffusers, f"{sampler}Scheduler").from_pretrained(tmp_path / "scheduler")
    scheduler.set_timesteps(6)
    x = noise_for(base) * scheduler.init_noise_sigma
    for timestep in scheduler.timesteps:
        said = unet(scheduler.scale_model_input(x, timestep), timestep).sample
        x = scheduler.step(said, timestep, x).prev_sample
    assert (base.generate(noise_for(base).flatten(1)) - x.flatten(1)).abs().max() < 1e-3


def test_between_the_samplers_times_nothing_is_clipped(tmp_path):
    clipped, free = (
        pipelines.base_of(scheduled("DDPM", clip_sample=clip)(tmp_path)) for clip in (True, False)
    )
    x, t = noise_for(free).flatten(1), torch.tensor([0.2, 0.5, 0.9])
    assert clipped.flow(x, t).equal(free.flow(x, t))


def test_latents_are_scaled_as_their_autoencoder_says(tmp_path):
    mean, deviation = torch.tensor([[1.0, 0, -1], [2, 1, 0.5]])[..., None, None]
    said = {"latents_mean": [1.0, 0, -1], "latents_std": [2, 1, 0.5]}
    base = pipelines.base_of(pipelines.save(tmp_path / "kl", latent="AutoencoderKL", **said))
    codes = noise_for(base)
    wanted = base.autoencoder.decode(codes * deviation / 0.5 + mean).sample.clamp(-1, 1)
    assert base.decode(codes) == pytest.approx(wanted, abs=1e-5)

    file = pipelines.save(tmp_path / "vq", latent="VQModel") / "vqvae/config.json"
    file.write_text(file.read_text().replace("scaling_factor", "_unsaid"))
    base = pipelines.base_of(tmp_path / "vq")
    assert base.decode(codes).equal(base.autoencoder.decode(codes).sample.clamp(-1, 1))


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
    scheduler = diffusers.DDIMScheduler.from_pretrained(folder)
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
    base = copy.deepcopy(pipelines.base_of(pipelines.save(tmp_path)))
    tuned = copy.deepcopy(base.flow).requires_grad_()
    assert tuned.unet.network is base.flow.unet.network is base.unet
    assert all(8 in weights.shape[:2] for weights in tuned.parameters())
    x, t = noise_for(base, 5).flatten(1), torch.full((5,), 0.5)
    before = base.flow(x, t)
    assert tuned(x, t).equal(before)
    tuned(x, t).square().sum().backward()
    torch.optim.SGD(tuned.parameters(), 1e-3).step()
    assert not tuned(x, t).equal(before)
    assert base.flow(x, t).equal(before)


def trained(base):
    flow, rng = copy.deepcopy(base.flow), torch.Generator().manual_seed(0)
    for weights in flow.parameters():
        weights += torch.randn(weights.shape, generator=rng) / 20
    return flow


def test_a_slice_is_computed_twice_only_if_there_is_no_room(tmp_path):
    def passes_and_gradients(**options):
        torch.manual_seed(0)
        base, passes = pipelines.base_of(tmp_path, **options), []
        base.unet.register_forward_pre_hook(lambda *_: passes.append(1))
        flow = trained(base).requires_grad_()
        for _ in range(2):  # a backward pass gives the room back
            flow(noise_for(base, 6).flatten(1), torch.full((6,), 0.5)).square().mean().backward()
        return len(passes) / 2, torch.cat([each.grad.flatten() for each in flow.parameters()])

    pipelines.save(tmp_path)
    _, whole = passes_and_gradients()
    for room, wanted in ((1, 3), (1e-6, 5), (0, 6)):
        passes, gradients = passes_and_gradients(slice_pixels=512, kept_gb=room)
        assert (passes, gradients) == (wanted, pytest.approx(whole, abs=1e-5))


@pytest.mark.parametrize("scale", [1, 0.4, 0])
def test_the_adapter_acts_as_pefts_does_at_any_scale(tmp_path, scale):
    import peft

    base = pipelines.base_of(pipelines.save(tmp_path, diffusers.FlowMatchEulerDiscreteScheduler()))
    flow, unet = trained(base), diffusers.UNet2DModel.from_pretrained(tmp_path / "unet")
    layers = [name for name, layer in unet.named_modules() if isinstance(layer, Layer)]
    peft.inject_adapter_in_model(peft.LoraConfig(lora_alpha=8 * scale, target_modules=layers), unet)
    halves = [weights for name, weights in unet.named_parameters() if "lora_" in name]
    for half, weights in zip(halves, flow.parameters(), strict=True):
        half.data.copy_(weights)
    stored = copy.deepcopy(flow.state_dict())
    flow.scale_change(3)
    flow.scale_change(scale)
    x, t = noise_for(base), torch.full((3,), 0.5)
    for learning in (False, True):
        said = flow.requires_grad_(learning)(x.flatten(1), t)
        assert (said - unet(x, 500).sample.flatten(1)).abs().max() < 1e-4
    assert all(weights.equal(stored[name]) for name, weights in flow.state_dict().items())
    # The first version stored the network as peft names it.
    first = {k: v for k, v in base.state_dict().items() if not k.startswith("unet.")}
    first |= unet.state_dict(prefix="unet.")
    restored = type(base).restored(base.options, base.shape, first)
    assert restored.flow(x.flatten(1), t).equal(base.flow(x.flatten(1), t))


def test_a_change_of_every_weight_is_scaled_too(tmp_path):
    base = pipelines.base_of(pipelines.save(tmp_path), rank=0)
    flow, halfway, noise = trained(base), copy.deepcopy(base.flow), noise_for(base).flatten(1)
    for weights, tuned in zip(halfway.parameters(), flow.parameters(), strict=True):
        weights.lerp_(tuned, 0.5)
    flow.scale_change(0.5)
    assert base.generate(noise, flow).equal(base.generate(noise, halfway))
    assert not base.generate(noise, flow).equal(base.generate(noise))


@pytest.mark.parametrize("shard", ["10GB", "10KB"])
def test_weights_that_were_saved_as_a_variant_are_found(tmp_path, shard):
    pipeline = diffusers.DDPMPipeline(pipelines.unet().half(), diffusers.DDPMScheduler())
    pipeline.save_pretrained(tmp_path, variant="fp16", max_shard_size=shard)
    loaded = pipelines.base_of(tmp_path).unet.conv_in.weight
    assert loaded.equal(pipeline.unet.conv_in.weight.float())


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def as_pickle(folder):
    unet = diffusers.UNet2DModel.from_pretrained(folder / "unet")
    unet.save_pretrained(folder / "unet", safe_serialization=False)
    next(folder.glob("unet/*.safetensors")).unlink()


def with_nan(folder):
    unet = pipelines.unet()
    unet.conv_out.bias.data[0] = torch.nan
    unet.save_pretrained(folder / "unet")


def scheduled(name, **settings):
    return lambda folder: pipelines.save(folder, getattr(diffusers, f"{name}Scheduler")(**settings))


def with_own_code(folder):
    (folder / "unet/mine.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    edit(folder / "model_index.json", unet=["mine", "UNet2DModel"])


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda f: edit(f / "model_index.json", tokenizer=["transformers", "T"]), "needs a prompt"),
        (lambda f: edit(f / "unet/config.json", class_embed_type="identity"), "class_embed_type"),
        (
            lambda f: edit(f / "model_index.json", scheduler=["diffusers", "ScoreSdeVeScheduler"]),
            "cannot follow",
        ),
        (
            lambda f: edit(f / "unet/config.json", layers_per_block=2),
            "lacks the weights|Cannot load",
        ),
        (lambda f: (f / "model_index.json").unlink(), "save_pretrained writes it"),
        (with_nan, "NaN or infinity in conv_out.bias"),
        (lambda f: edit(f / "unet/config.json", in_channels=6), "in_channels=6 and out_channels=3"),
        (scheduled("LCM"), "cannot follow a LCMScheduler"),
        (scheduled("DPMSolverMultistep", lambda_min_clipped=-5.1), "lambda_min_clipped=-5.1"),
        (scheduled("UniPCMultistep", use_flow_sigmas=True), "use_flow_sigmas"),
        (scheduled("DEISMultistep", thresholding=True, use_karras_sigmas=True), "use_karras"),
        (scheduled("FlowMatchEulerDiscrete", use_dynamic_shifting=True), "use_dynamic_shifting"),
        (scheduled("FlowMatchEulerDiscrete", invert_sigmas=True), "invert_sigmas"),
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

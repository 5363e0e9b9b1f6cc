"""Tiny diffusers pipelines with random weights."""

import diffusers
import torch

from garbench_builtin.bases.diffusers_pipeline import Pipeline


def unet(side=16, channels=3, **more):
    blocks = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"]}
    small = {"block_out_channels": [8], "layers_per_block": 1, "norm_num_groups": 2}
    return diffusers.UNet2DModel(
        side, channels, channels, add_attention=False, **blocks | small | more
    )


def autoencoder(kind, **more):
    blocks = {
        "down_block_types": ["DownEncoderBlock2D"] * 2,
        "up_block_types": ["UpDecoderBlock2D"] * 2,
    }
    small = {"block_out_channels": [4, 4], "latent_channels": 3, "norm_num_groups": 2}
    return getattr(diffusers, kind)(
        scaling_factor=0.5, mid_block_add_attention=False, **blocks | small | more
    )


def save(folder, scheduler=None, latent=None, seed=0, **more):
    torch.manual_seed(seed)
    # With a gentle schedule, even a random network's samples stay in range.
    scheduler = scheduler or diffusers.DDPMScheduler(prediction_type="v_prediction")
    if latent:
        pipeline = diffusers.LDMPipeline(autoencoder(latent, **more), unet(8), scheduler)
    else:
        pipeline = diffusers.DDPMPipeline(unet(**more), scheduler)
    pipeline.save_pretrained(folder)
    return folder


def base_of(source, **options):
    options = Pipeline.Options(source=str(source), **{"sampling_steps": 4} | options)
    return Pipeline(options, Pipeline.native_shape(options)).eval().requires_grad_(False)

"""Draws from saved models with diffusers alone: python plain_diffusers.py JOBS.pt"""

import sys
from pathlib import Path

import diffusers
import torch


@torch.no_grad()
def pictures(source, noise, prompts, steps, lora=None):
    """In [-1, 1]."""
    lacking = Path(source, "transformer").exists() and not Path(source, "tokenizer_3").exists()
    no_t5 = dict.fromkeys(["text_encoder_3", "tokenizer_3"] * lacking)
    pipe = diffusers.DiffusionPipeline.from_pretrained(source, **no_t5)
    pipe.set_progress_bar_config(disable=True)
    if hasattr(pipe, "unet"):
        latents = {"clip_sample": False} if hasattr(pipe, "vae") else {}  # PNDM never clipped them
        pipe.scheduler = diffusers.DDIMScheduler.from_config(pipe.scheduler.config, **latents)
    if hasattr(pipe, "tokenizer"):
        if lora:
            pipe.load_lora_weights(lora, weight_name="pytorch_lora_weights.safetensors")
        return 2 * pipe(prompts, latents=noise, num_inference_steps=steps, output_type="pt")[0] - 1
    # No pipeline of a UNet2DModel takes a class, or a given noise.
    labels = torch.tensor([int(each) for each in prompts]) if prompts else None
    pipe.scheduler.set_timesteps(steps)
    for t in pipe.scheduler.timesteps:
        noise = pipe.scheduler.step(pipe.unet(noise, t, labels).sample, t, noise).prev_sample
    if hasattr(pipe, "vqvae"):
        noise = pipe.vqvae.decode(noise / pipe.vqvae.config.scaling_factor).sample
    return noise.clamp(-1, 1)


if __name__ == "__main__":
    drawn = {name: pictures(**job) for name, job in torch.load(sys.argv[1]).items()}
    assert not any(name.startswith("garbench") for name in sys.modules)
    torch.save(drawn, sys.argv[1])

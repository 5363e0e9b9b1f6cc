"""Stable Diffusion 1.x and 2.x."""

from typing import Any

from torch import Tensor

from garbench_builtin.bases.families import Family


class StableDiffusion(Family):
    network = "unet", "UNet2DConditionModel"
    pipeline, guidance = "StableDiffusionPipeline", 7.5
    scheduler = {"steps_offset": 1, "clip_sample": False}

    def encode(self, pipeline: Any, texts: list[str]) -> tuple[Tensor, ...]:
        return (pipeline.encode_prompt(texts, pipeline.text_encoder.device, 1, False)[0],)

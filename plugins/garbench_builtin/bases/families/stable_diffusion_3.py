"""Stable Diffusion 3 and 3.5."""

from typing import Any

from torch import Tensor

from garbench_builtin.bases.families import Family


class StableDiffusion3(Family):
    network = "transformer", "SD3Transformer2DModel"
    pipeline, guidance = "StableDiffusion3Pipeline", 7.0

    def encode(self, pipeline: Any, texts: list[str]) -> tuple[Tensor, ...]:
        said = pipeline.encode_prompt(texts, None, None, pipeline.text_encoder.device, 1, False)
        return said[0], said[2]  # the states, and the pooled ones

    def predict(self, network: Any, x: Tensor, timestep: Tensor, *encoded: Tensor) -> Any:
        return network(x, *encoded, timestep).sample

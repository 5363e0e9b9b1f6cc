"""A diffusers pipeline that takes prompts."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor

from garbench import InputError, Prompts, Shape
from garbench_builtin.bases.diffusers_pipeline import Pipeline
from garbench_builtin.bases.shared.denoiser import Denoiser, adapter_in
from garbench_builtin.bases.shared.frozen_parts import FrozenParts
from garbench_builtin.bases.shared.pipeline_files import PipelineFiles, PipelineSettings


class GuidedDenoiser(Denoiser):
    """The velocity with classifier-free guidance. It is 0 for the number that holds the prompt."""

    def __init__(self, *parts: Any, base: "PromptedPipeline") -> None:
        super().__init__(*parts)
        self.prompts, self.family, self.guidance = base.prompts, base.files.family, base.guidance

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        def velocity(x: Tensor, t: Tensor, prompts: Tensor) -> Tensor:
            return self.schedule.forward(partial(self._guided, prompts.cpu()), x, t)

        codes = x[:, :-1].reshape(-1, *self.shape)
        return F.pad(self.sliced(velocity, codes, t, self.prompts.read(x)).flatten(1), (0, 1))

    def _guided(self, prompts: Tensor, x: Tensor, timestep: Tensor) -> Tensor:
        network, _, encoded, _ = self.unet.network.on(x.device)
        if guided := self.guidance > 1:  # the last text is the empty one
            prompts = F.pad(prompts, (len(prompts), 0), value=-1)
            x, timestep = torch.cat([x, x]), torch.cat([timestep, timestep])
        given = x.to(network.dtype), timestep, *(each[prompts].to(x.device) for each in encoded)
        said: Tensor = self.family.predict(self.adapted(network), *given)
        said = said[:, : self.shape.channels].float()
        return torch.lerp(*said.chunk(2), self.guidance) if guided else said  # type: ignore[call-overload]


class PromptedPipeline(Pipeline):
    """It holds the prompts and the hash of the frozen weights, and none of those weights."""

    prompts: Prompts

    def __init__(
        self, options: Pipeline.Options, shape: Shape, files: PipelineFiles, prompts: Prompts
    ) -> None:
        self.prompts, self.weights_hash = prompts, files.weights_hash
        self.guidance = files.family.guidance if options.guidance is None else options.guidance
        if not options.rank and files.family.pipeline:
            raise InputError("A text-to-image model is tuned by a LoRA: base.rank cannot be 0.")
        super().__init__(options, shape, files)
        self.code_size += 1

    def _build_networks(self, files: PipelineSettings, *rest: Any) -> tuple[Denoiser, Any]:
        options, texts = self.options, (*(each.text for each in self.prompts.every), "")
        self.unet = FrozenParts(options.source, self.weights_hash, texts, options.dtype)
        blank = files.blank(files.denoiser)
        flow = GuidedDenoiser(self.unet, blank, *rest, self._sliced(self.shape), base=self)
        return flow, files.autoencoder and files.blank(files.autoencoder)

    def _settings(self) -> list[Any]:
        return [*super()._settings(), self.weights_hash, self.prompts]

    def _networks(self, device: torch.device) -> tuple[Any, Any]:
        return self.unet.on(device)[:2]  # type: ignore[no-any-return]

    def encode(self, images: Tensor) -> Tensor:
        return F.pad(super().encode(images), (0, 1))

    def decode(self, codes: Tensor) -> Tensor:
        return super().decode(codes[:, :-1].contiguous())

    def as_images(self, codes: Tensor) -> Tensor:
        return codes[:, :, None, None] / self._spread

    def described(self, codes: Tensor) -> Tensor:
        summaries = self.unet.on(codes.device).summaries
        return torch.cat([codes[:, :-1], summaries[self.prompts.read(codes)]], 1)

    def save(self, flow: Any, folder: Path) -> str:
        if not (pipeline := self.files.family.pipeline):
            return super().save(flow, folder)
        part, name = self.files.denoiser, "pytorch_lora_weights.safetensors"
        lora = {
            f"{part}.{layer}.lora_{half}.weight": weights.detach().cpu().contiguous()
            for layer, pair in adapter_in(flow).lora(self.files.blank(part)).items()
            for half, weights in zip("AB", pair, strict=True)
        }
        folder.mkdir(parents=True, exist_ok=True)
        save_file(lora, folder / name)
        solver = self.flow.schedule.solver
        forced = "".join(f", {key}={value}" for key, value in self.files.family.scheduler.items())
        return (
            f"```python\npipe = diffusers.{pipeline}.from_pretrained(BASE)\n"
            f"pipe.scheduler = diffusers.{solver}.from_config(pipe.scheduler.config{forced})\n"
            f'pipe.load_lora_weights(THIS_FOLDER, weight_name="{name}")\n'
            f"pipe(PROMPT, height={self.shape.height}, width={self.shape.width}, "
            f"num_inference_steps={self.sampling_steps}, guidance_scale={self.guidance})\n```"
        )

"""A user's own diffusion or flow model."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import Field, field_validator
from torch import Tensor

import garbench
from garbench import Base, Defaults, Preset, Shape, laid_out, to_uint8
from garbench_builtin.bases.shared.denoiser import Denoiser
from garbench_builtin.bases.shared.pipeline_files import INDEX, PipelineFiles, PipelineSettings
from garbench_builtin.bases.shared.schedule import schedule_of
from garbench_builtin.bases.shared.slices import in_slices

LATENT_SPREAD = 4
# Steps, samples, lists in a batch, and the samples that a method may keep.
BUDGETS = {"smoke": (8, 16, 2, 32), "quick": (300, 512, 8, 1024), "paper": (2000, 4096, 32, 8192)}


class Pipeline(Base):
    """An unconditional diffusers pipeline, in pixels or in a latent space."""

    name = "diffusers"
    version = 2
    quiet_below = 0.05

    class Options(garbench.Options):
        source: str
        """Its name on huggingface.co, as in google/ddpm-cifar10-32, or its folder."""
        sampling_steps: int = Field(20, ge=2, le=1000)
        """The steps from noise to an image."""
        rank: int = Field(8, ge=0, le=1024)
        """Of the LoRA adapter that methods tune. With 0 they tune every weight."""
        batch_size: int = Field(32, ge=10, le=4096)
        """Samples that are drawn at once."""
        slice_pixels: int = Field(16_384, ge=1, le=2**30, exclude=True)  # changes no result
        """A network is given so many pixels at once, or one image. Raise it on a large GPU."""
        kept_gb: float = Field(3, ge=0, exclude=True)  # nor does this
        """Beyond so much memory, what gradients need is computed again, and not kept."""

        @field_validator("source")
        @classmethod
        def _found_from_anywhere(cls, source: str) -> str:
            folder = Path(source).expanduser()
            return str(folder.resolve()) if folder.is_dir() else source

    options: Options
    scale: Tensor
    shift: Tensor
    presets = {"smoke": {"sampling_steps": 5, "batch_size": 16}, "paper": {"sampling_steps": 50}}

    def __init__(
        self, options: Options, shape: Shape, stored: PipelineSettings | None = None
    ) -> None:
        super().__init__(options, shape)
        files = stored or PipelineFiles(options.source)
        self.sampling_steps, self.batch_size = options.sampling_steps, options.batch_size
        self.code_shape = code = files.code_shape
        self.code_size = code.channels * code.height * code.width
        # DDIM clips by default, which suits no latents whose own scheduler knows no clipping.
        config = {"clip_sample": not files.autoencoder} | files.configs["scheduler"]
        schedule = schedule_of(files.classes["scheduler"], config, self.sampling_steps)
        self.start_scale = schedule.start_scale
        self.register_buffer("ends", torch.tensor(schedule.times), persistent=False)
        self.unet = laid_out(files.load("unet"))  # before the flow, whose copy must find it
        self.autoencoder: Any = files.autoencoder and files.load(files.autoencoder)
        usual: Any = getattr(self.autoencoder, "config", {})
        latents = {**usual, **files.configs.get(files.autoencoder or "", {})}
        scale = latents.get("scaling_factor", 1) / torch.tensor(latents.get("latents_std") or 1.0)
        shift = torch.tensor(latents.get("latents_mean") or latents.get("shift_factor") or 0.0)
        self.register_buffer("scale", scale.view(-1, 1, 1), persistent=False)
        self.register_buffer("shift", shift.view(-1, 1, 1), persistent=False)
        self.flow = Denoiser(self.unet, schedule, code, options.rank, self._sliced(code))
        # Among the weights, so that it is part of the base's key.
        settings = json.dumps([files.classes, files.configs])
        self.register_buffer("settings", torch.tensor(list(settings.encode())))
        self._times: list[float] = schedule.times

    @classmethod
    def restored(cls, options: Options, shape: Shape, weights: dict[str, Tensor]) -> Self:
        settings = json.loads(bytes(weights["settings"].tolist()))
        base = cls(options, shape, PipelineSettings(*settings))
        # Version 1 stored the network inside peft's layers, with an adapter of zeros.
        own = {k.replace(".base_layer", ""): v for k, v in weights.items() if ".lora_" not in k}
        base.load_state_dict(own)
        return base

    @classmethod
    def native_shape(cls, options: Options) -> Shape:
        return PipelineFiles(options.source).image_shape

    @classmethod
    def is_public(cls, options: Options) -> bool:
        from huggingface_hub import file_exists

        with suppress(Exception):  # it is gated, or the Hub is away
            return not Path(options.source).is_dir() and file_exists(
                options.source, INDEX, token=False
            )
        return False

    @classmethod
    def defaults(cls, preset: Preset) -> Defaults:
        steps, samples, batch_size, kept = BUDGETS[preset]
        return Defaults(
            backbone="steering",
            steps=steps,
            samples=samples,
            batch_size=batch_size,
            ema=0.9,
            options={"method": {"pool": kept, "pool_size": kept}, "raft": {"kept": kept // 4}},
        )

    @property
    def times(self) -> list[float]:
        return self._times

    def encode(self, images: Tensor) -> Tensor:
        def encoded(batch: Tensor) -> Tensor:
            said = self.autoencoder.encode(batch)
            latents: Tensor = said.latents if "latents" in said else said.latent_dist.mode()
            return (latents - self.shift) * self.scale

        return self._through_autoencoder(encoded, images).flatten(1)

    def decode(self, codes: Tensor) -> Tensor:
        def decoded(batch: Tensor) -> Tensor:
            images: Tensor = self.autoencoder.decode(batch / self.scale + self.shift).sample
            return images

        return self._through_autoencoder(decoded, codes.view(-1, *self.code_shape)).clamp(-1, 1)

    def transition(
        self, velocity: Tensor, x: Tensor, t: Tensor, level: float
    ) -> tuple[Tensor, Tensor]:
        """DDIM's step with noise, which unlike Euler's keeps the marginals however long it is."""
        ends, t = self.get_buffer("ends"), t[:, None]
        then = ends[(ends >= t - 1e-7).sum(1, keepdim=True).clamp(max=len(ends) - 1)]
        kept = ((1 - t) * then / (t * (1 - then))) ** (level**2 / 2)
        noisy = then >= self.quiet_below
        code, noise = x - t * velocity, x + (1 - t) * velocity
        mean = (1 - then) * code + then * kept.where(noisy, 1) * noise
        # A step without noise still needs a scale, by which to weigh a change of it.
        return mean, (then * (1 - kept**2).sqrt()).where(noisy, level * t.clamp(min=0.1) / 2)

    def as_images(self, codes: Tensor) -> Tensor:
        return codes.view(-1, *self.code_shape) / self._spread

    def as_codes(self, images: Tensor) -> Tensor:
        return images.flatten(1) * self._spread

    def stored(self, images: Tensor) -> Tensor:
        """Eight bits would coarsen latents, and cut off the largest."""
        return (images + 1) * 127.5 if self.autoencoder else to_uint8(images)

    @property
    def _spread(self) -> float:
        return LATENT_SPREAD if self.autoencoder else 1

    def _sliced(self, shape: Shape) -> Callable[..., Tensor]:
        most = max(1, self.options.slice_pixels // (shape.height * shape.width))
        return partial(in_slices, most=most, room=self.options.kept_gb * 1e9)

    def _through_autoencoder(self, half: Any, inputs: Tensor) -> Tensor:
        return self._sliced(self.shape)(half, inputs) if self.autoencoder else inputs

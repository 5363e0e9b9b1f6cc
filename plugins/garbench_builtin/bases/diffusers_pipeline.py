"""A user's own diffusion or flow model."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import Field, field_validator
from torch import Tensor

import garbench
from garbench import Base, Defaults, InputError, Preset, Prompt, Prompts, Shape, laid_out, to_uint8
from garbench_builtin.bases.shared.denoiser import Denoiser, adapter_in
from garbench_builtin.bases.shared.frozen_parts import unchanged_files
from garbench_builtin.bases.shared.pipeline_files import INDEX, PipelineFiles, PipelineSettings
from garbench_builtin.bases.shared.schedule import schedule_of
from garbench_builtin.bases.shared.slices import in_slices

LATENT_SPREAD = 4
# Steps, samples, lists in a batch, and the samples that a method may keep.
BUDGETS = {"smoke": (8, 16, 2, 32), "quick": (300, 512, 8, 1024), "paper": (2000, 4096, 32, 8192)}


class Pipeline(Base):
    """A diffusers pipeline: unconditional, class-conditional or text-to-image."""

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
        size: int | None = Field(None, ge=8, le=1024)
        """The side of its pictures, in pixels; null for the model's own."""
        guidance: float | None = Field(None, ge=0)
        """A text-to-image model's guidance scale; null for its pipeline's default."""
        most_prompts: int = Field(1024, ge=4, le=5000)
        """Of those that methods get. Up to a quarter as many measure them."""
        dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
        """Of the frozen weights, with prompts. auto is half for a text-to-image model on a GPU."""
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
    flow: Denoiser
    scale: Tensor
    shift: Tensor
    presets = {"smoke": {"sampling_steps": 5, "batch_size": 16}, "paper": {"sampling_steps": 50}}

    def __init__(
        self, options: Options, shape: Shape, stored: PipelineSettings | None = None
    ) -> None:
        super().__init__(options, shape)
        files = stored or PipelineFiles(options.source)
        self.sampling_steps, self.batch_size = options.sampling_steps, options.batch_size
        self.files = PipelineSettings(files.classes, files.configs, files.family)
        if options.guidance is not None and not files.family.pipeline:
            raise InputError("base.guidance needs a text-to-image model.")
        channels = files.configs[files.denoiser].get("in_channels", 3)
        self.code_shape = code = Shape(channels, *(side // files.reduction for side in shape[1:]))
        self.code_size = code.channels * code.height * code.width
        # DDIM clips by default, which suits no latents whose own scheduler knows no clipping.
        config = {"clip_sample": not files.autoencoder} | files.configs["scheduler"]
        self.scheduler_config = config = config | files.family.scheduler
        schedule = schedule_of(files.classes["scheduler"], config, self.sampling_steps)
        self.start_scale = schedule.start_scale
        self.register_buffer("ends", torch.tensor(schedule.times), persistent=False)
        self.flow, autoencoder = self._build_networks(files, schedule, code, options.rank)
        usual: Any = getattr(autoencoder, "config", {})
        latents = {**usual, **files.configs.get(files.autoencoder or "", {})}
        scale = latents.get("scaling_factor", 1) / torch.tensor(latents.get("latents_std") or 1.0)
        shift = torch.tensor(latents.get("latents_mean") or latents.get("shift_factor") or 0.0)
        self.register_buffer("scale", scale.view(-1, 1, 1), persistent=False)
        self.register_buffer("shift", shift.view(-1, 1, 1), persistent=False)
        # Among the weights, so that it is part of the base's key.
        self.register_buffer("settings", torch.tensor(list(json.dumps(self._settings()).encode())))
        self._times: list[float] = schedule.times

    def _build_networks(self, files: PipelineSettings, *rest: Any) -> tuple[Denoiser, Any]:
        """The flow, and the autoencoder."""
        self.unet: Any = laid_out(files.load("unet"))  # before the flow, whose copy must find it
        self.autoencoder: Any = files.autoencoder and files.load(files.autoencoder)
        flow = Denoiser(self.unet, self.unet, *rest, self._sliced(self.code_shape))  # type: ignore[call-arg]
        return flow, self.autoencoder

    def _networks(self, device: torch.device) -> tuple[Any, Any]:
        return self.unet, self.autoencoder

    def _settings(self) -> list[Any]:
        return [self.files.classes, self.files.configs]

    @classmethod
    def known_prompts(cls, options: Options) -> tuple[list[str], int] | None:
        files = PipelineFiles(options.source)
        count = files.configs[files.denoiser].get("num_class_embeds") or 0
        takes = count or files.family.pipeline
        return ([*map(str, range(count))], options.most_prompts) if takes else None

    @classmethod
    def built(cls, options: Options, shape: Shape, prompts: Prompts | None) -> Base:
        from garbench_builtin.bases.shared.prompted import PromptedPipeline  # a subclass of this

        if prompts is None:
            return cls(options, shape)
        return PromptedPipeline(options, shape, PipelineFiles(options.source), prompts)

    @classmethod
    def restored(cls, options: Options, shape: Shape, weights: dict[str, Tensor]) -> Base:
        classes, configs, *more = json.loads(bytes(weights["settings"].tolist()))
        if more:
            unchanged_files(options.source, more[0])
            prompts = Prompts(*([Prompt(*each) for each in part] for part in more[1]))
            base = cls.built(options, shape, prompts)
            if not base.get_buffer("settings").equal(weights["settings"]):
                raise InputError(f"The settings of {options.source} have changed since this run.")
        else:
            base = cls(options, shape, PipelineSettings(classes, configs))
        # Version 1 stored the network inside peft's layers, with an adapter of zeros.
        own = {k.replace(".base_layer", ""): v for k, v in weights.items() if ".lora_" not in k}
        base.load_state_dict(own)
        return base

    @torch.no_grad()
    def save(self, flow: Any, folder: Path) -> str:
        """A whole pipeline, since a UNet2DModel cannot load a LoRA."""
        import diffusers

        files, solver = self.files, self.flow.schedule.solver
        frozen, autoencoder = self._networks(self.scale.device)
        parts = {"unet": files.load("unet")}
        parts["unet"].load_state_dict(frozen.state_dict() | adapter_in(flow).merged(frozen))
        parts["scheduler"] = getattr(diffusers, solver).from_config(self.scheduler_config)
        kind = "DDIMPipeline" if solver == "DDIMScheduler" else "DDPMPipeline"
        if files.autoencoder:
            kind, parts["vqvae"] = "LDMPipeline", files.load(files.autoencoder)
            parts["vqvae"].load_state_dict(autoencoder.state_dict())
        getattr(diffusers, kind)(**parts).save_pretrained(folder)
        usage = f"`diffusers.{kind}.from_pretrained(THIS_FOLDER)` loads it."
        scales_noise = solver == "EulerDiscreteScheduler"  # of the three, only LDMPipeline can
        fits = solver == "DDIMScheduler" or scales_noise == (kind == "LDMPipeline")
        if not fits or self.shift.any():
            (folder / INDEX).unlink()
            usage = "No pipeline of diffusers samples it rightly, so load each part on its own."
        return (
            f"{usage} It was measured with {self.sampling_steps} steps of its {solver}, and no "
            "added noise."
        )

    @classmethod
    def native_shape(cls, options: Options) -> Shape:
        return PipelineFiles(options.source).image_shape(options.size)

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
            said = self._networks(batch.device)[1].encode(batch)
            latents: Tensor = said.latents if "latents" in said else said.latent_dist.mode()
            return (latents - self.shift) * self.scale

        return self._through_autoencoder(encoded, images).flatten(1)

    def decode(self, codes: Tensor) -> Tensor:
        def decoded(batch: Tensor) -> Tensor:
            autoencoder = self._networks(batch.device)[1]
            images: Tensor = autoencoder.decode(batch / self.scale + self.shift).sample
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
        mean = self.matched((1 - then) * code + then * kept.where(noisy, 1) * noise, x)
        # A step without noise still needs a scale, by which to weigh a change of it.
        return mean, (then * (1 - kept**2).sqrt()).where(noisy, level * t.clamp(min=0.1) / 2)

    def as_images(self, codes: Tensor) -> Tensor:
        return codes.view(-1, *self.code_shape) / self._spread

    def as_codes(self, images: Tensor) -> Tensor:
        return images.flatten(1) * self._spread

    def stored(self, images: Tensor) -> Tensor:
        """Eight bits would coarsen latents, and cut off the largest."""
        return (images + 1) * 127.5 if self.files.autoencoder or self.prompts else to_uint8(images)

    @property
    def _spread(self) -> float:
        return LATENT_SPREAD if self.files.autoencoder else 1

    def _sliced(self, shape: Shape) -> Callable[..., Tensor]:
        most = max(1, self.options.slice_pixels // (shape.height * shape.width))
        return partial(in_slices, most=most, room=self.options.kept_gb * 1e9)

    def _through_autoencoder(self, half: Any, inputs: Tensor) -> Tensor:
        return self._sliced(self.shape)(half, inputs) if self.files.autoencoder else inputs

"""Finds and reads a diffusers pipeline. Only JSON and safetensors are opened, and no code."""

import hashlib
import inspect
import json
import re
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from garbench import InputError, Shape
from garbench_builtin.bases.families import (  # noqa: F401
    Family,
    stable_diffusion,
    stable_diffusion_3,
)
from garbench_builtin.bases.families.classes import Classes

INDEX = "model_index.json"
WEIGHTS = "diffusion_pytorch_model"
FETCHED = ["*.json", f"*{WEIGHTS}.safetensors", f"*{WEIGHTS}-*.safetensors"]
TEXT_FILES = [
    "text_encoder*/model.safetensors",
    "text_encoder*/model-*.safetensors",
    "tokenizer*/*",
]
# As in model.fp16.safetensors.
VARIANT = re.compile(r"(?:diffusion_pytorch_)?model(?:\.(\w+))?(?:-.*)?\.safetensors")
AUTOENCODERS = {"vqvae": ("VQModel", "AutoencoderKL"), "vae": ("AutoencoderKL", "VQModel")}


class PipelineSettings:
    """The class and the configuration of each part, from which it can be built."""

    def __init__(
        self,
        classes: dict[str, str],
        configs: dict[str, dict[str, Any]],
        family: Family | None = None,
    ) -> None:
        _check_installed()
        self.family = family or Classes()  # whose network is also an unconditional pipeline's
        self.classes, self.configs = classes, configs
        self.autoencoder = next((part for part in AUTOENCODERS if part in classes), None)
        self.denoiser = self.family.network[0]

    @property
    def reduction(self) -> int:
        """The pixels along a latent's side."""
        levels = self.configs[self.autoencoder]["block_out_channels"] if self.autoencoder else [0]
        return int(2 ** (len(levels) - 1))

    def image_shape(self, side: int | None = None) -> Shape:
        config = self.configs[self.denoiser]
        size, channels = config["sample_size"], config.get("in_channels", 3)
        if self.autoencoder:
            channels = self.configs[self.autoencoder].get("out_channels", 3)
        levels = len(config.get("block_out_channels", [0]))
        if side and side % (step := self.reduction * config.get("patch_size", 2 ** (levels - 1))):
            raise InputError(f"base.size must be a multiple of {step} for this model.")
        own = (self.reduction * each for each in ([size] * 2 if isinstance(size, int) else size))
        return Shape(channels, *([side, side] if side else own))

    def blank(self, part: str) -> Any:
        """Its layers, without weights."""
        with torch.device("meta"):
            return PipelineSettings.load(self, part)

    def load(self, part: str) -> Any:
        """With random weights."""
        import diffusers

        return getattr(diffusers, self.classes[part]).from_config(self.configs[part])


class PipelineFiles(PipelineSettings):
    """Building this refuses a pipeline that cannot be used, and loads no weights."""

    def __init__(self, source: str) -> None:
        _check_installed()  # before any download
        self.source = source
        self.folder = Path(source) if Path(source).is_dir() else download(source, [INDEX])
        index = _read(self.folder / INDEX)
        classes = {k: v[1] for k, v in index.items() if isinstance(v, list) and v[1:] != [None]}
        self.text_parts = [part for part in classes if "token" in part or "text_encoder" in part]
        families = {each.pipeline: each() for each in Family.__subclasses__() if each.pipeline}
        if (kind := index.get("_class_name", "")) not in families and self.text_parts:
            raise InputError(
                f"{source} needs a prompt and is a {kind}. Of such pipelines, garbench takes "
                f"{' and '.join(sorted(families))}."
            )
        super().__init__(classes, {}, families.get(kind))
        usable = {self.denoiser: self.family.network[1:], **AUTOENCODERS}
        for part in (networks := [*filter(None, [self.denoiser, self.autoencoder])]):
            if classes.get(part) not in usable[part] or index[part][0] != "diffusers":
                raise InputError(
                    f"The {part} of {source} is {classes.get(part, 'missing')}, and garbench "
                    f"takes diffusers' own {usable[part][0]}."
                )
        self.parts = [*networks, *self.text_parts]
        if not Path(source).is_dir():
            self.folder = download(source, FETCHED)
            if self.text_parts:
                self.folder = download(source, TEXT_FILES)
            if not all(map(self._variants, networks)):
                self.folder = download(source, ["*model.?*16*.safetensors"])
        self.configs = {part: self._config(part) for part in (*networks, "scheduler")}
        config, named = self.configs[self.denoiser], f"The {self.denoiser} of {source}"
        for setting in ("class_embed_type", "time_cond_proj_dim"):
            if config.get(setting):
                raise InputError(f"{named} has a {setting}, which garbench cannot feed.")
        if not config.get("sample_size"):
            raise InputError(f"{named} does not give its sample_size.")
        taken = config.get("in_channels", 3)
        if (given := config.get("out_channels", 3) or taken) not in (taken, 2 * taken):
            raise InputError(  # twice as many would hold a learned variance
                f"{named} has in_channels={taken} and out_channels={given}, so it needs more than "
                "noise and a prompt."
            )
        if self.autoencoder and classes[self.autoencoder] == "VQModel":
            # Files from before this setting mean 1, and not its default (diffusers issue 6725).
            self.configs[self.autoencoder].setdefault("scaling_factor", 1.0)

    @property
    def weights_hash(self) -> str:
        """Of every file of the networks and tokenizers, but the variants that are not loaded."""
        files = sorted(
            file
            for part in self.parts
            for file in self._place(part).iterdir()
            if not (found := VARIANT.fullmatch(file.name))
            or (found[1] or "") == min(self._variants(part))
        )
        read = (f for f in files if f.suffix in (".safetensors", ".json", ".txt", ".model"))
        hashes = (_hash(f, f.stat().st_size, f.stat().st_mtime_ns) for f in read)
        return hashlib.sha256(b"".join(hashes)).hexdigest()

    def load(self, part: str, dtype: torch.dtype = torch.float32) -> Any:
        library = import_module("transformers" if part in self.text_parts else "diffusers")
        if not (variants := self._variants(part)) and "token" not in part:
            raise InputError(
                f"The {part} of {self.source} has no safetensors, and other files of weights can "
                "run code. If you trust it, load it and call save_pretrained(FOLDER)."
            )
        try:
            read = partial(getattr(library, self.classes[part]).from_pretrained, self._place(part))
            if not variants:
                return read()
            variant = min(variants) or None
            model, notes = read(
                variant=variant, dtype=dtype, use_safetensors=True, output_loading_info=True
            )
        except Exception as error:  # diffusers raises many kinds
            raise InputError(f"Cannot load the {part} of {self.source}: {error}") from error
        if missing := notes["missing_keys"]:
            raise InputError(f"The {part} of {self.source} lacks the weights {min(missing)}.")
        if spoilt := [k for k, v in model.state_dict().items() if not v.isfinite().all()]:
            raise InputError(f"The {part} of {self.source} has NaN or infinity in {spoilt[0]}.")
        return model.eval().requires_grad_(False)

    def text_pipeline(self, dtype: torch.dtype, device: torch.device) -> Any:
        """With its tokenizers and text encoders, and a denoiser that has only its settings."""
        kind = getattr(import_module("diffusers"), self.family.pipeline or "")
        parts = {part: self.load(part, dtype) for part in self.text_parts}
        parts |= {part: each.to(device) for part, each in parts.items() if "token" not in part}
        parts[self.denoiser] = self.blank(self.denoiser)
        return kind(**{name: parts.get(name) for name in inspect.signature(kind).parameters})

    def _variants(self, part: str) -> list[str]:
        """Of its weights. The plain one has the empty name."""
        found = (VARIANT.fullmatch(file.name) for file in self._place(part).iterdir())
        return [match[1] or "" for match in found if match]

    def _config(self, part: str) -> dict[str, Any]:
        """Without the notes of who saved it."""
        name = "scheduler_config.json" if part == "scheduler" else "config.json"
        return {k: v for k, v in _read(self._place(part) / name).items() if not k.startswith("_")}

    def _place(self, part: str) -> Path:
        """Early pipelines have no subfolders."""
        return self.folder / part if (self.folder / part).is_dir() else self.folder


def _check_installed() -> None:
    if not (find_spec("diffusers") and find_spec("transformers")):
        raise InputError("A diffusers model needs more: pip install 'garbench[diffusers]'")


@cache
def _hash(path: Path, *stamp: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def download(name: str, patterns: list[str]) -> Path:
    _check_installed()
    from huggingface_hub import snapshot_download

    with suppress(Exception):  # ask the network only if they are not here yet
        folder = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=True))
        if any(folder.rglob("*.safetensors" if patterns == FETCHED else patterns[0])):
            return folder
    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:
        raise InputError(
            f"{name} is no folder, and cannot be downloaded from huggingface.co "
            f"({type(error).__name__})."
        ) from error


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot read {path} ({type(error).__name__}). A pipeline's save_pretrained writes it."
        ) from None

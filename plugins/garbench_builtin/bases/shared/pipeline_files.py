"""Finds and reads a diffusers pipeline. Only JSON and safetensors are opened, and no code."""

import json
import re
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from garbench import InputError, Shape

INDEX = "model_index.json"
WEIGHTS = "diffusion_pytorch_model"
FETCHED = ["*.json", f"*{WEIGHTS}.safetensors", f"*{WEIGHTS}-*.safetensors"]
VARIANT = re.compile(rf"{WEIGHTS}(?:\.(\w+))?(?:-.*)?\.safetensors")  # as in ….fp16.safetensors
AUTOENCODERS = {"vqvae": ("VQModel", "AutoencoderKL"), "vae": ("AutoencoderKL", "VQModel")}


class PipelineSettings:
    """The class and the configuration of each part, from which it can be built."""

    def __init__(self, classes: dict[str, str], configs: dict[str, dict[str, Any]]) -> None:
        _check_installed()
        self.classes, self.configs = classes, configs
        self.autoencoder = next((part for part in AUTOENCODERS if part in classes), None)

    @property
    def code_shape(self) -> Shape:
        size, channels = (
            self.configs["unet"]["sample_size"],
            self.configs["unet"].get("in_channels", 3),
        )
        return Shape(channels, *([size, size] if isinstance(size, int) else size))

    @property
    def image_shape(self) -> Shape:
        if not self.autoencoder:
            return self.code_shape
        config, (_, height, width) = self.configs[self.autoencoder], self.code_shape
        scale = 2 ** (len(config["block_out_channels"]) - 1)
        return Shape(config.get("out_channels", 3), scale * height, scale * width)

    def load(self, part: str) -> Any:
        """With random weights."""
        import diffusers

        return getattr(diffusers, self.classes[part]).from_config(self.configs[part])


class PipelineFiles(PipelineSettings):
    """Building this refuses a pipeline that cannot be used, and loads no weights."""

    def __init__(self, source: str) -> None:
        _check_installed()  # before any download
        self.source = source
        self.folder = Path(source) if Path(source).is_dir() else _download(source, [INDEX])
        index = _read(self.folder / INDEX)
        classes = {k: v[1] for k, v in index.items() if isinstance(v, list) and v[1:] != [None]}
        if any("token" in part or "text_encoder" in part for part in classes):
            raise InputError(f"{source} needs a prompt, and garbench takes unconditional models.")
        super().__init__(classes, {})
        usable = {"unet": ("UNet2DModel",), **AUTOENCODERS}
        for part in (networks := [*filter(None, ["unet", self.autoencoder])]):
            if classes.get(part) not in usable[part] or index[part][0] != "diffusers":
                raise InputError(
                    f"The {part} of {source} is {classes.get(part, 'missing')}, and garbench "
                    f"takes diffusers' own {usable[part][0]}, which needs no prompt and no class."
                )
        if not Path(source).is_dir():
            self.folder = _download(source, FETCHED)
            if not all(map(self._variants, networks)):
                self.folder = _download(source, [f"*{WEIGHTS}.?*16*.safetensors"])
        self.configs = {part: self._config(part) for part in (*networks, "scheduler")}
        if any(self.configs["unet"].get(key) for key in ("num_class_embeds", "class_embed_type")):
            raise InputError(f"{source} needs a class, and garbench takes unconditional models.")
        if not self.configs["unet"].get("sample_size"):
            raise InputError(f"The unet of {source} does not give its sample_size.")
        taken, given = self.code_shape.channels, self.configs["unet"].get("out_channels", 3)
        if given not in (taken, 2 * taken):  # the second half would be a learned variance
            raise InputError(
                f"The unet of {source} has in_channels={taken} and out_channels={given}, so it "
                "needs more than noise, and garbench takes unconditional models."
            )
        if self.autoencoder and classes[self.autoencoder] == "VQModel":
            # Files from before this setting mean 1, and not its default (diffusers issue 6725).
            self.configs[self.autoencoder].setdefault("scaling_factor", 1.0)

    def load(self, part: str) -> Any:
        import diffusers

        if not (variants := self._variants(part)):
            raise InputError(
                f"The {part} of {self.source} has no safetensors, and other files of weights can "
                "run code. If you trust it, load it and call save_pretrained(FOLDER)."
            )
        try:
            model, notes = getattr(diffusers, self.classes[part]).from_pretrained(
                self._place(part),
                variant=min(variants) or None,
                use_safetensors=True,
                output_loading_info=True,
            )
        except Exception as error:  # diffusers raises many kinds
            raise InputError(f"Cannot load the {part} of {self.source}: {error}") from error
        if missing := notes["missing_keys"]:
            raise InputError(f"The {part} of {self.source} lacks the weights {min(missing)}.")
        if spoilt := [k for k, v in model.state_dict().items() if not v.isfinite().all()]:
            raise InputError(f"The {part} of {self.source} has NaN or infinity in {spoilt[0]}.")
        return model.float().eval().requires_grad_(False)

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
    if not find_spec("diffusers"):
        raise InputError("A diffusers model needs more: pip install 'garbench[diffusers]'")


def _download(name: str, patterns: list[str]) -> Path:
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

"""Pretrained weights, from huggingface.co or from a file that the user names."""

from contextlib import suppress
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from garbench import InputError

# garbench never substitutes an encoder by itself.
ENCODER_WAY_OUT = (
    "Name a weights file with --set encoder.weights=FILE, or choose another encoder: "
    "--encoder random-conv needs no download."
)


def weights_file(repository: str, named: Path | None, way_out: str) -> Path:
    """`way_out` tells the user what to do if the weights cannot be had."""
    if named is not None:
        if not named.expanduser().is_file():
            raise InputError(f"There is no weights file {named}.")
        return named.expanduser()

    from huggingface_hub import hf_hub_download

    with suppress(OSError):  # ask the network only if they are not here yet
        return Path(hf_hub_download(repository, "model.safetensors", local_files_only=True))
    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:
        raise InputError(
            f"Cannot download {repository} from huggingface.co ({type(error).__name__}). {way_out}"
        ) from error


def read_weights(path: Path) -> dict[str, Tensor]:
    """A safetensors file or a torch state dict. Nothing but tensors is unpickled."""
    with suppress(safetensors.SafetensorError):
        return safetensors.torch.load_file(path)
    try:
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # pickle and torch raise many kinds for a file that is not theirs
        raise InputError(f"{path} is not a file of weights ({type(error).__name__}).") from error


def load_into(network: nn.Module, weights: dict[str, Tensor], but: str | None = None) -> None:
    """Load every weight of the network, except those whose names start with `but`."""
    own = network.state_dict()
    wanted = [k for k in own if not (but and k.startswith(but)) and "num_batches_tracked" not in k]
    for key in wanted:
        if key not in weights or weights[key].shape != own[key].shape:
            raise InputError(
                f"The weights are not a {type(network).__name__}'s: {key} does not fit."
            )
    network.load_state_dict(own | {key: weights[key] for key in wanted})

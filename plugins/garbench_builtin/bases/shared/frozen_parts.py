"""The large weights of a pipeline with prompts. A process loads them once, when it needs them."""

from functools import lru_cache
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from garbench import InputError
from garbench_builtin.bases.shared.pipeline_files import PipelineFiles

SUMMARY = 64  # numbers for each prompt


class Loaded(NamedTuple):
    network: Any
    autoencoder: Any
    encoded: list[Tensor]
    """On the CPU, with a row for each text."""
    summaries: Tensor


class FrozenParts(nn.Module):
    """Says where they are, so that a copy of it, in this process or another, costs nothing."""

    def __init__(self, source: str, weights: str, texts: tuple[str, ...], dtype: str) -> None:
        super().__init__()
        self.named = source, weights, texts, dtype

    def on(self, device: torch.device) -> Loaded:
        return _load(*self.named, device)


def unchanged_files(source: str, weights: str) -> PipelineFiles:
    if (files := PipelineFiles(source)).weights_hash != weights:
        raise InputError(
            f"The weights of {source} have changed since this run began. Put the old ones back, or "
            "repeat its `garbench run` to train on the new ones."
        )
    return files


@lru_cache(1)
def _load(
    source: str, weights: str, texts: tuple[str, ...], dtype: str, device: torch.device
) -> Loaded:
    files, half = unchanged_files(source, weights), "float32"
    if device.type != "cpu" and files.family.pipeline:
        half = "bfloat16" if device.type == "cuda" and torch.cuda.is_bf16_supported() else "float16"
    kind = getattr(torch, half if dtype == "auto" else dtype)
    # Whichever step asks first must go on as if it had not.
    with torch.random.fork_rng([]), torch.autocast(device.type, enabled=False), torch.device("cpu"):
        encoded = _encoded(files, texts, kind, device)  # first, so that the encoders are gone
        # In the layout of its mapped file, since any other would be a second copy on the CPU.
        network = files.load(files.denoiser, kind).to(device)
        autoencoder = files.autoencoder and files.load(files.autoencoder).to(device)
        return Loaded(network, autoencoder, encoded, _summaries(encoded[-1]).to(device))


@torch.no_grad()
def _encoded(
    files: PipelineFiles, texts: tuple[str, ...], kind: torch.dtype, device: torch.device
) -> list[Tensor]:
    pipeline = files.family.pipeline and files.text_pipeline(kind, device)
    batches = (files.family.encode(pipeline, [*texts[i : i + 8]]) for i in range(0, len(texts), 8))
    return [torch.cat(each) for each in zip(*([t.cpu() for t in b] for b in batches), strict=True)]


def _summaries(encoded: Tensor) -> Tensor:
    """A few standardised numbers for each prompt, by a fixed random projection."""
    rows = F.one_hot(encoded) if encoded.ndim == 1 else encoded.flatten(1)
    rng = torch.Generator().manual_seed(0)
    found = rows.float() @ torch.randn(rows.shape[1], SUMMARY, generator=rng)
    return (found - found.mean(0)) / (found.std(0) + 1e-6)

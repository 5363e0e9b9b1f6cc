"""SigLIP (Zhai et al. 2023), as a reward for following the prompt."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from garbench import Prompt, Reward
from garbench_builtin.bases.shared.pipeline_files import download

MODEL, SIDE, TOKENS = "google/siglip-base-patch16-224", 224, 64


class Siglip(Reward):
    """How well a picture fits its prompt: SigLIP's log-odds that they belong together."""

    name = "siglip"
    version = 1
    reads_prompts = True

    def forward(self, images: Tensor, prompts: Sequence[Prompt] = ()) -> Tensor:
        model, tokenizer = _loaded(images.device)
        texts = list(dict.fromkeys(prompt.text for prompt in prompts))
        tokens = torch.tensor([each.ids for each in tokenizer.encode_batch(texts)])
        pixels = F.interpolate(images.expand(-1, 3, -1, -1), SIDE, mode="bicubic", antialias=True)
        logits: Tensor = model(tokens.to(images.device), pixels.clamp(-1, 1)).logits_per_image
        return logits[range(len(images)), [texts.index(prompt.text) for prompt in prompts]]


@cache
def _loaded(device: torch.device) -> tuple[Any, Any]:
    """Once in a process, so that no job and no workspace holds another copy."""
    folder = download(MODEL, ["model.safetensors", "*.json"])
    from tokenizers import Tokenizer
    from transformers import SiglipModel

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(TOKENS)
    tokenizer.enable_padding(length=TOKENS, pad_id=tokenizer.token_to_id("</s>"))
    return SiglipModel.from_pretrained(folder).to(device).requires_grad_(False), tokenizer

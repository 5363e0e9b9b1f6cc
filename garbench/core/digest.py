"""Content hashes."""

import hashlib
import json
from pathlib import Path, PurePath

from pydantic import BaseModel


def digest(*parts: object) -> str:
    """A 64-bit hash, in hex, of JSON-like values, pydantic models and tensors."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, PurePath):
        return str(value)
    import torch  # takes seconds, which reading a board is spared

    if isinstance(value, torch.Tensor):
        raw = value.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
        return [str(value.dtype), list(value.shape), hashlib.sha256(raw.data).hexdigest()]
    raise TypeError(f"cannot hash a {type(value).__name__}")

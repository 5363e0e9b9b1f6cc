"""Atomic, versioned files. Nothing here is ever unpickled."""

import json
import os
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from filelock import FileLock
from torch import Tensor

from garbench.errors import InputError
from garbench.storage.digest import digest

FORMAT = 1


class DamagedFileError(Exception):
    """A stored file is missing, truncated or otherwise not what was written."""


def write_bytes(path: Path, content: bytes) -> None:
    """Replace a file in one move, so that a crash or a full disk leaves the old one whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_bytes(path, json.dumps({"format": FORMAT, **content}, indent=1).encode())


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise DamagedFileError(f"{path}: {error}") from error
    return _without_format(content, path)


def write_tensors(path: Path, tensors: Mapping[str, Tensor], **facts: Any) -> None:
    """Store tensors, and JSON facts about them, as one safetensors file."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    if len({t.untyped_storage().data_ptr() for t in plain.values()}) < len(plain):
        plain = {name: t.clone() for name, t in plain.items()}  # safetensors refuses shared memory
    header = json.dumps({"format": FORMAT, "checksum": digest(plain), **facts})
    write_bytes(path, safetensors.torch.save(plain, {"garbench": header}))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts = json.loads((file.metadata() or {})["garbench"])
            tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
    except (FileNotFoundError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise DamagedFileError(f"{path}: {error}") from error
    facts = _without_format(facts, path)
    if facts.pop("checksum", None) != digest(tensors):
        raise DamagedFileError(f"{path}: its checksum does not match")
    return tensors, facts


def lock_for(path: Path) -> FileLock:
    """The lock that processes hold while they make `path`. A killed process gives it up."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"))


def cached_tensor(path: Path, compute: Callable[[], Tensor]) -> Tensor:
    """Read a tensor, or compute and store it; one process computes while the others wait."""
    with lock_for(path):
        try:
            return read_tensors(path)[0]["value"]
        except DamagedFileError:
            value = compute().contiguous()
            write_tensors(path, {"value": value})
            return value


def _without_format(content: object, path: Path) -> dict[str, Any]:
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise DamagedFileError(f"{path}: not a file that garbench wrote")
    if (version := content.pop("format")) > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this garbench reads up to {FORMAT}. "
            "Upgrade garbench to open it."
        )
    return content

"""Atomic, versioned files. Nothing here is ever unpickled."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, TypeVar

import safetensors
from filelock import FileLock
from pydantic import BaseModel

from garbench.core import limits
from garbench.core.digest import digest
from garbench.core.errors import InputError
from garbench.storage.formats import TENSOR, Format

if TYPE_CHECKING:  # torch takes seconds to import, and boards are read without it
    from torch import Tensor

M = TypeVar("M", bound=BaseModel)
Stored = tuple[dict[str, "Tensor"], dict[str, Any]]
"""A file's tensors, and its JSON facts about them."""


class DamagedFileError(Exception):
    """A stored file is missing, truncated or otherwise not what was written."""


def write_bytes(path: Path, content: bytes) -> None:
    """Replace a file in one move, so that a crash or a full disk leaves the old one whole.

    It keeps its permissions and its group.
    """
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            with suppress(OSError, AttributeError):  # it may be new, and Windows has no groups
                shutil.copystat(path, partial)
                os.chown(partial, -1, path.stat().st_gid)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:  # which names the partial file, or none
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_record(path: Path, form: Format, record: BaseModel) -> None:
    write_bytes(path, sealed(form, record.model_dump(mode="json")).encode())


def read_record(path: Path, form: Format, model: type[M]) -> M:
    with _reading(path):
        return model(**_unsealed(form, path.read_bytes(), path))


def write_tensors(
    path: Path, form: Format, tensors: Mapping[str, "Tensor"], /, **facts: Any
) -> None:
    import safetensors.torch

    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    if len({t.untyped_storage().data_ptr() for t in plain.values()}) < len(plain):
        plain = {name: t.clone() for name, t in plain.items()}  # safetensors refuses shared memory
    header = sealed(form, {**facts, "checksum": digest(plain)})
    write_bytes(path, safetensors.torch.save(plain, {"garbench": header}))


def read_tensors(path: Path, form: Format) -> Stored:
    with _reading(path), safetensors.safe_open(path, "pt") as file:
        facts = _unsealed(form, (file.metadata() or {})["garbench"], path)
        tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
        if facts.pop("checksum") != digest(tensors):
            raise ValueError("its checksum does not match")
    return tensors, facts


def read_facts(path: Path, form: Format) -> dict[str, Any]:
    """Without reading the tensors; none if the file is missing or damaged."""
    with suppress(DamagedFileError), _reading(path), safetensors.safe_open(path, "pt") as file:
        return _unsealed(form, (file.metadata() or {})["garbench"], path)
    return {}


def lock_for(path: Path) -> FileLock:
    """The lock that processes hold while they make `path`. A killed process gives it up."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"))


def cached_tensor(path: Path, compute: Callable[[], "Tensor"]) -> "Tensor":
    """Read a tensor, or compute and store it; one process computes while the others wait."""
    with lock_for(path):
        try:
            return read_tensors(path, TENSOR)[0]["value"]
        except DamagedFileError:
            value = compute().contiguous()
            write_tensors(path, TENSOR, {"value": value})
            return value


@contextmanager
def importing(path: Path) -> Iterator[None]:
    """Around the reading of a file that a user names."""
    try:
        if path.stat().st_size > limits.IMPORT_BYTES:
            raise InputError(f"{path} is over the limit of {limits.IMPORT_BYTES:,} bytes.")
        yield
    except OSError as error:
        cause = "it is a folder" if path.is_dir() else error.strerror or error
        raise InputError(f"Cannot read {path}: {cause}.") from None


def within(folder: Path, *names: str) -> Path:
    """A path in the folder. Neither a name nor a link may lead out of it."""
    path = folder.joinpath(*names)
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{path} leads outside {folder}. If it is a link, remove it.")
    return path


def escapes(name: str) -> bool:
    """By Windows' rules, the stricter: both slashes separate, and a drive anchors a path."""
    return any(part == ".." or PureWindowsPath(part).anchor for part in PureWindowsPath(name).parts)


def sealed(form: Format, content: Mapping[str, Any]) -> str:
    """JSON with its format, and a hash by which one wrong digit shows."""
    plain = json.loads(json.dumps(content))
    return json.dumps({"format": form.number, "seal": digest(plain), **plain})


def _unsealed(form: Format, text: str | bytes, path: Path) -> dict[str, Any]:
    content = json.loads(text)
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise ValueError("not a file that garbench wrote")
    form.refuse_later(content.pop("format"), path)
    # The first release wrote no seal.
    if content.pop("seal", None) not in (None, digest(content)):
        raise ValueError("its checksum does not match")
    return content


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise DamagedFileError(f"{path}: {error}") from error

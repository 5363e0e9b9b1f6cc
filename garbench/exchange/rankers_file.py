"""Exported rankers, as one safetensors file.

Two machines train slightly different rankers, and so make different boards. With this file the
second takes the first's proxy, validator and judge. Their scores of the real images come too,
since a last digit can decide which pairs clear a margin or which images are the reference.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from garbench.errors import InputError
from garbench.protocol.instrument import measured_by
from garbench.protocol.rankers import load_ranker
from garbench.results import Board
from garbench.storage.digest import digest
from garbench.storage.files import DamagedFileError, lock_for, read_tensors, write_tensors
from garbench.storage.workspace import Workspace

_KIND = "rankers"
_MEMBER = re.compile(r"(rankers|cache/measured/[0-9a-f]{16})/[0-9a-f]{16}\.safetensors")
Members = dict[str, tuple[dict[str, Tensor], dict[str, Any]]]
"""The tensors and facts of each file, by its path within a workspace."""


def gather_rankers(workspace: Workspace, boards: Sequence[Board]) -> Members:
    wanted = {r.weights: (role, board) for board in boards for role, r in board.rankers.items()}
    members: Members = {}
    found = set()
    for path in sorted(workspace.root.glob("rankers/*.safetensors")):
        try:
            identity = load_ranker(path).identity
        except (DamagedFileError, InputError):  # it may well be another board's
            continue
        if identity in wanted:
            found.add(identity)
            for file in (path, *measured_by(identity, workspace.cache).glob("*.safetensors")):
                if member := _sound(file):
                    members[file.relative_to(workspace.root).as_posix()] = member
    for identity, (role, board) in wanted.items():
        if identity not in found:
            raise InputError(
                f"The {role} of {board.title} is not in this workspace, or its code has changed. "
                "Export it where it was trained, or leave that board out with --dataset or --attr."
            )
    return members


def write_rankers(path: Path, members: Members) -> None:
    tensors = {
        f"{file}:{name}": tensor
        for file, (content, _) in members.items()
        for name, tensor in content.items()
    }
    write_tensors(path, tensors, kind=_KIND, files={file: m[1] for file, m in members.items()})


def read_rankers(path: Path, workspace: Workspace) -> Members:
    """Refuses a file that would replace a ranker, since runs here were made with that one."""
    try:
        tensors, facts = read_tensors(path)
    except DamagedFileError as error:
        raise InputError(f"Cannot read the rankers in {error}.") from None
    except OSError as error:
        cause = "it is a folder" if path.is_dir() else error
        raise InputError(f"Cannot read the rankers in {path}: {cause}.") from None
    files = facts.get("files") if facts.get("kind") == _KIND else None
    if not isinstance(files, dict) or not all(map(_MEMBER.fullmatch, files)):
        raise InputError(f"{path} is not a file from `garbench export --rankers`.")
    members: Members = {file: ({}, own) for file, own in files.items()}
    for name, tensor in tensors.items():
        file, _, own_name = name.partition(":")
        members[file][0][own_name] = tensor
    for file, (content, own) in members.items():
        here = _sound(workspace.root / file) if file.startswith("rankers/") else None
        if here and digest(here[0]) != digest(content):
            raise InputError(
                f"This workspace has trained its own {own['ranker']['name']} for "
                f"{own['subject']['attribute']!r}, and {path} holds another. Import it into a "
                "new workspace."
            )
    return members


def install_rankers(workspace: Workspace, members: Members) -> int:
    """Returns how many rankers there were."""
    for file, (content, facts) in members.items():
        with lock_for(path := workspace.root / file):
            write_tensors(path, content, **facts)
    return sum(file.startswith("rankers/") for file in members)


def _sound(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
    try:
        return read_tensors(path)
    except DamagedFileError:
        return None

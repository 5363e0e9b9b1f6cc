"""Exported rankers, as one safetensors file.

Two machines train slightly different rankers, and so make different boards. With this file the
second takes the first's proxy, validator and judge. Their scores of the real images come too,
since a last digit can decide which pairs clear a margin or which images are the reference.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from garbench.core.digest import digest
from garbench.core.errors import InputError, describe
from garbench.core.paths import without_folders
from garbench.protocol.rankers import check_ranker, ranker_identity
from garbench.storage.files import (
    DamagedFileError,
    Stored,
    importing,
    lock_for,
    read_tensors,
    write_tensors,
)
from garbench.storage.formats import EXPORTED_RANKERS, RANKER, TENSOR, passing_over
from garbench.storage.results import Board
from garbench.storage.workspace import Workspace

_KIND = "rankers"
_MEMBER = re.compile(r"(?:rankers|cache/measured/([0-9a-f]{16}))/([0-9a-f]{16})\.safetensors")
Members = dict[str, Stored]
"""By names that match `_MEMBER`: rankers, and their scores."""


def stored_rankers(workspace: Workspace) -> Iterator[tuple[Path, str, Stored]]:
    """Each sound one's file, identity and content."""
    for path in sorted(workspace.root.glob("rankers/*.safetensors")):
        with suppress(DamagedFileError), passing_over():
            content = read_tensors(path, RANKER)
            yield path, ranker_identity(*content), content


def gather_rankers(workspace: Workspace, boards: Sequence[Board]) -> Members:
    wanted = {r.weights: (role, board) for board in boards for role, r in board.rankers.items()}
    members, lacking = Members(), dict(wanted)
    for path, identity, content in stored_rankers(workspace):
        if identity in wanted:
            lacking.pop(identity, None)
            members[f"rankers/{path.name}"] = content
            for file in workspace.measured(identity).glob("*.safetensors"):
                with suppress(DamagedFileError):
                    members[f"cache/measured/{identity}/{file.name}"] = read_tensors(file, TENSOR)
    for role, board in lacking.values():
        raise InputError(
            f"The {role} of {board.title} is not in this workspace. "
            "Export it where it was trained, or leave that board out with --dataset or --attr."
        )
    return members


def write_rankers(path: Path, members: Members) -> None:
    tensors = {
        f"{file}:{k}": v for file, (content, _) in members.items() for k, v in content.items()
    }
    files = {file: without_folders(facts) for file, (_, facts) in members.items()}
    for file in (each for each in members if files[each] != members[each][1]):
        files[file]["identity"] = ranker_identity(*members[file])  # which hashed its path
    write_tensors(path, EXPORTED_RANKERS, tensors, kind=_KIND, files=files)


def read_rankers(path: Path) -> Members:
    try:
        with importing(path):
            tensors, facts = read_tensors(path, EXPORTED_RANKERS)
    except DamagedFileError as error:
        raise InputError(f"Cannot read the rankers in {error}.") from None
    files = facts.get("files") if facts.get("kind") == _KIND else None
    if not isinstance(files, dict) or not all(map(_MEMBER.fullmatch, files)):
        raise InputError(f"{path} is not a file from `garbench export --rankers`.")
    try:
        members: Members = {file: ({}, dict(own)) for file, own in files.items()}
        for name, tensor in tensors.items():
            file, _, own_name = name.partition(":")
            members[file][0][own_name] = tensor
        for file in filter(_is_ranker, members):
            check_ranker(members[file][1])
    except Exception as error:
        raise InputError(f"{path} holds a ranker that cannot be used: {describe(error)}") from None
    return members


def install_rankers(workspace: Workspace, members: Members) -> int:
    """Returns how many there were. It replaces no ranker, since runs here were made with that."""
    for path, _, (weights, facts) in stored_rankers(workspace):
        offered = members.get(f"rankers/{path.name}")
        if offered and digest(offered[0]) != digest(weights):
            raise InputError(
                f"This workspace has trained its own {facts['ranker']['name']} for "
                f"{facts['subject']['attribute']!r}, and the file holds another. Import it into a "
                "new workspace."
            )
    for file, (content, facts) in members.items():
        ranker, key = _MEMBER.findall(file)[0]
        path = workspace.measured(ranker) / Path(file).name if ranker else workspace.ranker(key)
        with lock_for(path):
            write_tensors(path, TENSOR if ranker else RANKER, content, **facts)
    return sum(map(_is_ranker, members))


def _is_ranker(file: str) -> bool:
    return file.startswith("rankers/")

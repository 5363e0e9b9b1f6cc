"""The record: one file for each result on each board. Boards are made from these files."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from garbench.core.digest import digest
from garbench.storage import formats
from garbench.storage.files import DamagedFileError, lock_for, read_record, write_record
from garbench.storage.results import Board, Result
from garbench.storage.workspace import ANY_KEY, Workspace

_REMOVED = ".removed"


class Entry(BaseModel):
    result: Result
    recorded: float
    """When, in seconds since 1970."""
    removed: bool = False
    """Whether `garbench remove` took it off its board."""
    decided: bool = False
    """False in garbench 0.1, where MLflow had the last word on that."""


def entries(workspace: Workspace, board: str | None = None) -> dict[Path, Entry | None]:
    """Of one board or of all, by file; `None` for a damaged one."""
    return dict(_read_each(sorted(workspace.root.glob(f"results/{board or ANY_KEY}/[!.]*.json"))))


def shown(stored: Mapping[Path, Entry | None]) -> list[Result]:
    """Those of the entries that are on a board, oldest first."""
    kept = (entry for entry in stored.values() if entry and not entry.removed)
    return [entry.result for entry in sorted(kept, key=lambda entry: entry.recorded)]


def boards(workspace: Workspace) -> list[Board]:
    """Those that have a result on them."""
    found: list[Board] = []
    for folder in workspace.root.glob(f"results/{ANY_KEY}"):
        readable = (entry for _, entry in _read_each(folder.glob("[!.]*.json")) if entry)
        found += islice((entry.result.board for entry in readable if not entry.removed), 1)
    return found


def add(workspace: Workspace, result: Result, keep_other_metrics: bool = True) -> Result:
    """Put a result on its board, even if it was removed. Returns it as it now stands there."""
    with formats.passing_over(), lock_for(path := path_of(workspace, result)):
        earlier = _read(path)
        if earlier and result.error and not (earlier.result.error or earlier.removed):
            return earlier.result  # a failure to repeat it takes nothing from what was measured
        if earlier and keep_other_metrics:
            result = result.on_top_of(earlier.result)
        if earlier and not result.people:
            result = result.model_copy(update={"people": earlier.result.people})
        result = Result(**result.model_dump(mode="json"))  # just as it will be read back
        stands = earlier and earlier.decided and not earlier.removed
        if not (earlier and stands and digest(earlier.result) == digest(result)):
            entry = Entry(result=result, recorded=time.time(), decided=True)
            _write(path, entry)
    return result


def adopt(workspace: Workspace, entry: Entry, removed: bool | None = None) -> Entry:
    """Take a copy from elsewhere, unless the record has a sound entry of its own.

    `removed`, if given, takes it off its board or puts it back.
    """
    with lock_for(path := path_of(workspace, entry.result)):
        entry = _read(path) or entry
        if removed is not None:
            entry.removed, entry.decided = removed, True
        _write(path, entry)
    return entry


def remove(workspace: Workspace, result: Result) -> None:
    """Take a result off its board by an empty file beside it, for which a full disk has room."""
    with lock_for(path := path_of(workspace, result)):
        path.with_suffix(_REMOVED).touch()


def path_of(workspace: Workspace, result: Result) -> Path:
    return workspace.path("results", *result.subject, suffix=".json")


def _read_each(files: Iterable[Path]) -> Iterator[tuple[Path, Entry | None]]:
    for path in files:
        with formats.passing_over():
            yield path, _read(path)


def _read(path: Path) -> Entry | None:
    with suppress(DamagedFileError):
        entry = read_record(path, formats.RESULT, Entry)
        if path.with_suffix(_REMOVED).exists():
            entry.removed = entry.decided = True
        return entry
    return None


def _write(path: Path, entry: Entry) -> None:
    write_record(path, formats.RESULT, entry)
    path.with_suffix(_REMOVED).unlink(missing_ok=True)

"""Sees which files a user's code opens through Python. A library's own C code is not seen."""

import os
import sys
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from garbench.core.digest import digest, file_digest

Opened = dict[Path, bool]  # whether each was ever written to
_OPENED: ContextVar[Opened | None] = ContextVar("opened", default=None)


def watched(opened: Opened, function: Any, *arguments: object) -> Any:
    _listen()
    token = _OPENED.set(opened)
    try:
        return function(*arguments)
    finally:
        _OPENED.reset(token)


def digest_of_data(opened: Opened) -> str:
    """Of the files that were only read, without those that a first import opens."""
    system = (sys.prefix, sys.base_prefix, "/proc", "/sys")
    own = (p for p in opened if p.is_file() and not any(map(p.is_relative_to, system)))
    return digest(sorted(file_digest(p) for p in own if not opened[p] and p.suffix[:3] != ".py"))


@cache
def _listen() -> None:
    def note(event: str, said: tuple[Any, ...]) -> None:
        if event == "open" and (opened := _OPENED.get()) is not None and type(said[0]) is not int:
            path = Path(os.fsdecode(said[0])).absolute()
            opened[path] = opened.get(path) or bool(said[2] & (os.O_WRONLY | os.O_RDWR))

    sys.addaudithook(note)

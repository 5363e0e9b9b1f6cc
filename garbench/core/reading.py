"""Sees which files a user's code reads."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from garbench.core.digest import digest, file_digest

_watching: ContextVar["OpenedFiles | None"] = ContextVar("watching", default=None)


class OpenedFiles:
    """Those that Python opened while this was watching. A library's own C code is not seen."""

    def __init__(self) -> None:
        self.written: dict[str, bool] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        _listen()
        token = _watching.set(self)
        try:
            yield
        finally:
            _watching.reset(token)

    def digest(self) -> str:
        """Of the data that was only read. What a first import opens is left out."""
        system = (sys.prefix, sys.base_prefix, "/proc", "/sys")
        read = (Path(name) for name, written in self.written.items() if not written)
        data = (p for p in read if p.suffix not in (".py", ".pyc") and p.is_file())
        return digest(
            sorted(file_digest(p) for p in data if not any(map(p.is_relative_to, system)))
        )


@cache
def _listen() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (files := _watching.get()) and not isinstance(arguments[0], int):
            name = str(Path(os.fsdecode(arguments[0])).absolute())
            writes = bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
            files.written[name] = files.written.get(name, False) or writes

    sys.addaudithook(note)

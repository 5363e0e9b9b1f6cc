"""Sends a job or its task to another process, which must have the same versions to open it.

Keys are made from the sender's, so any other's results would be stored under a false name.
"""

import io
import pickle
from dataclasses import dataclass
from pkgutil import resolve_name
from types import FunctionType
from typing import Any, Generic, TypeVar, cast

import cloudpickle

from garbench.core.digest import digest
from garbench.core.errors import InputError, describe
from garbench.interfaces.plugin import Plugin
from garbench.storage.keys.fingerprint import fingerprint
from garbench.storage.keys.first_release import first_release
from garbench.storage.keys.versions import HARNESS, code_of

T = TypeVar("T")


@dataclass(frozen=True)
class Parcel(Generic[T]):
    content: bytes
    code: dict[str, str]
    """Of the harness, and of each class and function that the receiver has to import."""

    @classmethod
    def of(cls, value: T) -> "Parcel[T]":
        pickler = _Pickler(buffer := io.BytesIO())
        pickler.dump(value)
        names = ["garbench", *sorted(pickler.imported)]
        return cls(buffer.getvalue(), {name: _code(name) for name in names})

    def open(self) -> T:
        advice = "Install the same garbench and plugins everywhere, and run the command again."
        for name, expected in self.code.items():
            try:
                found = _code(name)
            except (ImportError, AttributeError) as error:
                raise InputError(f"The worker lacks {name} ({describe(error)}). {advice}") from None
            if found != expected:
                raise InputError(f"The worker's code for {name} differs from this one's. {advice}")
        return cast("T", pickle.loads(self.content))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes what travels by name. What was typed into a notebook travels whole."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.imported: set[str] = set()

    def reducer_override(self, value: object) -> Any:
        reduced = super().reducer_override(value)
        if reduced is NotImplemented and isinstance(value, type | FunctionType) and _runs(value):
            self.imported.add(f"{value.__module__}:{value.__qualname__}")
        return reduced


def _runs(value: type | FunctionType) -> bool:
    """Whether it may be a plugin's code, and not just a record of the harness's."""
    if first_release(value.__module__):
        is_plugin = isinstance(value, type) and issubclass(value, Plugin)
        return is_plugin and bool(hasattr(value, "name") or getattr(value, "version", None))
    return value.__module__.partition(".")[0] not in ("builtins", "torch")


def _code(name: str) -> str:
    if name == "garbench":
        return digest(HARNESS)
    value = resolve_name(name)
    is_plugin = isinstance(value, type) and issubclass(value, Plugin)
    return code_of(value) if is_plugin else fingerprint(value)

"""Sends a job or a bench to another process, which must have the same code to open it.

Keys are made from the sender's code, so other code's results would be stored under a false name.
"""

import io
import pickle
from dataclasses import dataclass
from importlib import import_module
from pkgutil import resolve_name
from types import FunctionType
from typing import Any, Generic, TypeVar, cast

import cloudpickle

from garbench.errors import InputError, describe
from garbench.interfaces.plugin import Plugin
from garbench.storage.code import fingerprint

T = TypeVar("T")
_HARNESS = (
    *("seeding", "images", "training.build", "training.devices", "training.stepping"),
    *("training.sampling", "training.state", "evaluation.stored", "evaluation.evaluation"),
    *("evaluation.image_set", "evaluation.yardstick", "evaluation.portrait"),
)


@dataclass(frozen=True)
class Parcel(Generic[T]):
    content: bytes
    code: dict[str, str]
    """The fingerprint of each module, class and function that the receiver has to import."""

    @classmethod
    def of(cls, value: T) -> "Parcel[T]":
        pickler = _Pickler(buffer := io.BytesIO())
        pickler.dump(value)
        names = sorted(pickler.imported) + [f"garbench.{module}" for module in _HARNESS]
        return cls(buffer.getvalue(), {name: _fingerprint(name) for name in names})

    def open(self) -> T:
        advice = "Install the same garbench and plugins everywhere, and run the command again."
        for name, expected in self.code.items():
            try:
                found = _fingerprint(name)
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
    if isinstance(value, type) and issubclass(value, Plugin):
        return True
    return value.__module__.partition(".")[0] not in ("garbench", "builtins", "torch")


def _fingerprint(name: str) -> str:
    if ":" in name:
        return fingerprint(resolve_name(name))
    return fingerprint(import_module(name), alone=True)

"""Describes what no file does: a notebook's classes and functions, and the values they use."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from hashlib import sha256
from itertools import takewhile
from types import FunctionType, ModuleType
from typing import Any

from pydantic import BaseModel, create_model
from torch import Tensor

from garbench.core.digest import digest
from garbench.interfaces.plugin import Plugin
from garbench.storage.keys.bytecode import bytecode_digest, instructions, nested
from garbench.storage.keys.first_release import first_options, first_release
from garbench.storage.keys.imports import is_followed, modules_along, source_file

Definition = type | FunctionType


class Describer:
    """Turns objects into JSON values. What lives in a file is only named, and its module noted."""

    def __init__(self) -> None:
        self.plugin_modules: set[str] = set()
        self.other_modules: set[str] = set()
        self.functions: list[FunctionType] = []  # the user's own, of those that are in no file
        self._seen: dict[int, tuple[int, object]] = {}  # holds each, so that no id is used twice

    def describe(self, value: object) -> object:
        if value is None or isinstance(value, bool | int | float | complex | str):
            return repr(value)
        if isinstance(value, bytes):
            return sha256(value).hexdigest()
        if isinstance(value, Tensor):
            return digest(value)
        if isinstance(value, tuple):
            return [self.describe(item) for item in value]
        if isinstance(value, ModuleType):
            self.other_modules.add(value.__name__)
            return value.__name__
        if isinstance(value, Definition) and is_in_a_file(value):
            return self._named(value)
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        parts = self._parts(value)
        if isinstance(value, set | frozenset):
            return sorted(digest(self.describe(part)) for part in parts)
        return [type(value).__name__, *map(self.describe, parts)]

    def _named(self, value: Definition) -> str:
        is_plugin = isinstance(value, type) and issubclass(value, Plugin)
        module = value.__module__
        if release := first_release(module):  # wherever it has moved since
            module = release.homes.get(value.__qualname__.partition(".")[0], "garbench")
        (self.plugin_modules if is_plugin else self.other_modules).add(module)
        for base in getattr(value, "__bases__", ()):
            self.describe(base)
        return f"{module}.{value.__qualname__}"

    def _parts(self, value: Any) -> list[object]:
        if isinstance(value, list | set | frozenset):
            return list(value)
        if isinstance(value, Mapping):
            return list(value.items())
        if isinstance(value, type):
            return list(_class_parts(value))
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if "__wrapped__" in getattr(value, "__dict__", ()) and not _is_own_function(value):
            return [value.__wrapped__]  # under a library's decorator, such as torch.no_grad
        if isinstance(value, FunctionType):
            return list(self._function_parts(value))
        try:  # the state that pickle would store
            state = value.__reduce_ex__(4)
        except Exception:
            return [type(value)]
        if isinstance(state, str):
            return [state]
        return [list(part) if isinstance(part, Iterator) else part for part in state]

    def _function_parts(self, function: FunctionType) -> Iterator[object]:
        yield bytecode_digest(function.__code__), function.__defaults__, function.__kwdefaults__
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # not yet assigned
                yield cell.cell_contents
        if not _is_own_function(function):
            return
        self.functions.append(function)
        for code in nested(function.__code__):
            steps, imported = instructions(code), ""
            for index, step in enumerate(steps):
                if step.opname == "IMPORT_NAME":
                    self.other_modules.add(imported := step.argval)
                elif step.opname == "IMPORT_FROM":
                    self.other_modules.update(modules_along(imported, [step.argval]))
                elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    yield (found := function.__globals__.get(step.argval))
                    if isinstance(found, ModuleType):
                        dots = takewhile(_is_attribute, steps[index + 1 :])
                        names = [dot.argval for dot in dots]
                        self.other_modules.update(modules_along(found.__name__, names))


def is_in_a_file(value: Definition) -> bool:
    """Whether its name is enough: it is a library's, or it is what its module now holds."""
    module = str(value.__module__)
    if module in ("__main__", "__mp_main__") or not hasattr(sys.modules.get(module), "__spec__"):
        return False
    if source_file(module) and (is_followed(module) or Plugin in getattr(value, "__mro__", ())):
        return _current(value) is value
    is_library = sys.modules[module].__spec__ is not None
    return is_library and "<locals>" not in value.__qualname__


def left_behind(module: str) -> Iterator[Definition]:
    """What a module imported from another, which has been reloaded since."""
    for value in list(getattr(sys.modules.get(module), "__dict__", {}).values()):
        if isinstance(value, Definition) and value.__module__ != module:
            newer = _current(value)
            if newer is not value and type(newer) is type(value) and is_followed(value.__module__):
                yield value


def _current(value: Definition) -> object:
    home = sys.modules.get(value.__module__)
    names = value.__qualname__.split(".")
    return reduce(lambda owner, name: getattr(owner, name, None), names, home)


def _class_parts(cls: type) -> Iterator[object]:
    yield cls.__bases__
    members, fields = dict(vars(cls)), {}
    if issubclass(cls, BaseModel):  # without the options that garbench's classes have gained
        counted = first_options(cls, own=True)
        fields = {name: field for name, field in cls.model_fields.items() if name in counted}
        if members.get("__hash__"):  # pydantic writes one, which names every field
            lean: dict[str, Any] = dict.fromkeys(fields, int)
            members["__hash__"] = create_model("", __config__=cls.model_config, **lean).__hash__
    for name, member in sorted(members.items()):
        is_method = isinstance(member, FunctionType | staticmethod | classmethod)
        if is_method or not name.startswith(("__", "_abc_")):
            yield name, member
    if issubclass(cls, BaseModel):
        yield [(name, field.default, field.default_factory) for name, field in fields.items()]


def _is_own_function(value: object) -> bool:
    """Whether the user wrote its code, whatever `functools.wraps` says."""
    if not isinstance(value, FunctionType):
        return False
    home = value.__globals__.get("__name__", "__main__")
    return home == "__main__" or source_file(home) is None or is_followed(home)


def _is_attribute(step: Any) -> bool:
    return step.opname in ("LOAD_ATTR", "LOAD_METHOD")

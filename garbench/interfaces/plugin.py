"""What every kind of plugin has."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from garbench.interfaces import options as base

Preset = Literal["smoke", "quick", "paper"]


class Plugin:
    """A named class with typed options. The first line of its docstring describes it."""

    name: ClassVar[str]

    class Options(base.Options):
        pass

    presets: ClassVar[Mapping[Preset, Mapping[str, Any]]] = {}
    """Options whose default differs in a preset. The fields' own defaults are `quick`'s."""

    options: Any
    """An instance of the class's `Options`. Annotate it again to have it type-checked."""

"""What every kind of plugin has."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from garbench.interfaces import options as base

Preset = Literal["smoke", "quick", "paper"]


class Plugin:
    """A named class with typed options. The first line of its docstring describes it."""

    name: ClassVar[str]
    display_name: ClassVar[str | None] = None
    """Its name in a paper's table, if that is another. A subclass does not inherit this."""
    version: ClassVar[int | float | str | None] = None
    """Raise it whenever results change, and only then: stored work is reused until you do.

    A class that declares none itself is identified by its source, so every edit runs anew.
    """

    class Options(base.Options):
        pass

    presets: ClassVar[Mapping[Preset, Mapping[str, Any]]] = {}
    """Options whose default differs in a preset, on top of the parent's `presets`.

    The fields' own defaults are `quick`'s.
    """

    options: Any
    """An instance of the class's `Options`. Annotate it again to have it type-checked."""

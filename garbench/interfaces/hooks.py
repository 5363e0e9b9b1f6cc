"""The pluggy hooks. A package names a module that implements them in the `garbench` entry point."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from garbench.interfaces.defaults import Conventions
    from garbench.interfaces.plugin import Plugin, Preset

hookspec = pluggy.HookspecMarker("garbench")
hookimpl = pluggy.HookimplMarker("garbench")


@hookspec
def garbench_plugins() -> "Iterable[type[Plugin]]":
    """The classes that a package adds. Each one's base class says which kind of plugin it is."""
    return ()


@hookspec(firstresult=True)
def garbench_conventions(preset: "Preset") -> "Conventions | None":
    """What garbench does where a command is silent. The built-in plugins answer this."""
    return None

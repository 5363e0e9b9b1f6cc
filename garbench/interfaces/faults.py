"""Finds the plugin that an error came from."""

import traceback
from collections.abc import Iterable
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from garbench.core.errors import PluginError, describe
from garbench.interfaces.plugin import Plugin


class Fault(NamedTuple):
    plugin: type[Plugin]
    place: str
    """Such as "in step() at method.py:12"."""

    def message(self, error: BaseException) -> str:
        return f"The plugin {self.plugin.name} failed {self.place}: {describe(error)}"


def find_fault(error: BaseException | None = None) -> Fault | None:
    """The innermost line of a plugin's own: in a traceback, or else the one now running."""
    frames: Iterable[tuple[FrameType, int]] = traceback.walk_stack(None)
    if error := error.__cause__ if isinstance(error, PluginError) else error:
        frames = reversed(list(traceback.walk_tb(error.__traceback__)))
    for frame, line in frames:
        owner, code = frame.f_locals.get("self", frame.f_locals.get("cls")), frame.f_code
        plugin = owner if isinstance(owner, type) else type(owner)
        inherited = frame.f_globals.get("__name__", "").startswith("torch.")
        if issubclass(plugin, Plugin) and hasattr(plugin, "name") and not inherited:
            return Fault(plugin, f"in {code.co_name}() at {Path(code.co_filename).name}:{line}")
    return None

"""The first release hashed garbench's own source into its keys. Those hashes are frozen here.

The harness and the built-in plugins each keep theirs in a `first_release.json`, which stands in
for their source. So version 1 has that release's keys, however the code has moved since.

No migration can replace them. A board's key hashes them with images and weights that no export
holds, and a row's and a metric's with the code and options of plugins that may not be installed.
"""

import inspect
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from pydantic import BaseModel


class FirstRelease(BaseModel):
    codes: dict[str, str]
    """Of version 1 of each plugin, by its class's name; or of the harness, by kind of work."""
    options: dict[str, list[str]]
    """The fields that each class of options had."""
    homes: dict[str, str]
    """The module that each class and function was in."""
    modules: dict[str, list[str]]
    """Each module's hash, and then the modules that it imported."""


@cache
def first_release(module: str) -> FirstRelease | None:
    """That of the module's package, if it is one of garbench's."""
    package = module.partition(".")[0]
    if package.partition("_")[0] != "garbench":
        return None
    spec = getattr(sys.modules.get(package), "__spec__", None) or find_spec(package)
    for folder in (spec and spec.submodule_search_locations) or ():
        if (path := Path(folder, "first_release.json")).is_file():
            return FirstRelease.model_validate_json(path.read_bytes())
    return None


def first_options(options: type[BaseModel], own: bool) -> set[str]:
    """The fields that garbench's classes had then; with `own`, also all that others declare."""
    names: set[str] = set()
    for parent in options.__mro__:
        if release := first_release(parent.__module__):
            names.update(release.options.get(parent.__qualname__, ()))
        elif own:
            names.update(inspect.get_annotations(parent))
    return names

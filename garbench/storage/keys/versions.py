"""Declared versions. One is raised when results change, and only then: see tests/golden."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel

from garbench.core.digest import digest
from garbench.core.errors import warn
from garbench.interfaces.plugin import Plugin
from garbench.storage.keys.fingerprint import fingerprint
from garbench.storage.keys.first_release import first_options, first_release

HarnessPart = Literal["protocol", "training", "evaluation"]
HARNESS: dict[HarnessPart, int] = {
    "protocol": 1,  # the split, the preferences, the rankers' data and seeds, the references
    "training": 1,  # a method's seeds, its steps and their arithmetic
    "evaluation": 1,  # drawing samples, and handing them to metrics and previews
}


def raised(part: HarnessPart) -> tuple[object, ...]:
    """What a part of the harness adds to a key: nothing at version 1."""
    return () if HARNESS[part] == 1 else (part, HARNESS[part])


def harness_code(work: Literal["training", "metrics", "previews"]) -> str:
    """Like `code_of`, for the harness's own share in that work."""
    version = HARNESS["training" if work == "training" else "evaluation"]
    release = first_release("garbench")
    return release.codes[work] if release and version == 1 else digest(work, version)


def metric_version(identity: object) -> str:
    return digest(identity, harness_code("metrics"))


def declared_version(plugin: type) -> str | None:
    """A parent's version does not vouch for a subclass's code."""
    version = vars(plugin).get("version")
    if type(version) in (int, float, str):
        return str(version).removesuffix(".0")
    if version is not None:
        warn(f"{plugin.__name__}.version is no plain number or text, so its source identifies it.")
    return None


def code_of(plugin: type[Plugin], options: Mapping[str, object] = {}) -> str:
    """A hash of what a plugin does: its version or else its files, and its parents' versions."""
    version, release = declared_version(plugin), first_release(plugin.__module__)
    name = getattr(plugin, "name", "")
    code = fingerprint(plugin, options) if version is None else digest(name, version)
    if release and version == "1":
        code = release.codes.get(plugin.__qualname__, code)
    parents = [declared_version(each) for each in plugin.__mro__[1:] if issubclass(each, Plugin)]
    later = [each for each in parents if each not in (None, "1")]
    return digest(code, later) if later else code


def keyed_options(plugin: type[Plugin], options: BaseModel) -> dict[str, Any]:
    """As JSON. One at its default is left out, so that adding it changes no key.

    The first release left none out, so those that it had stay in.
    """
    values, fields = options.model_dump(mode="json"), type(options).model_fields
    kept = first_options(type(options), own=declared_version(plugin) is None)
    changed = options.model_dump(exclude_defaults=True)
    return {k: v for k, v in values.items() if k in kept or k in changed or k not in fields}

"""A plugin with its options settled."""

import inspect
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from garbench.core.errors import InputError, contained, describe, unknown
from garbench.interfaces.options import Options
from garbench.interfaces.plugin import Plugin, Preset
from garbench.storage.keys.first_release import first_release
from garbench.storage.keys.versions import code_of, keyed_options

P = TypeVar("P", bound=Plugin)


@dataclass(frozen=True)
class Choice(Generic[P]):
    role: str
    plugin: type[P]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """From the preset, the backbone and the dataset."""
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """From the user, or from tuning."""
    authors: frozenset[str] = frozenset()
    """The options whose default a class outside garbench declares. Ours expect advice."""

    @classmethod
    def of(cls, role: str, plugin: type[P], preset: Preset) -> "Choice[P]":
        choice = cls(role, plugin)
        for parent in reversed(plugin.__mro__[1:]):
            choice = choice.advised(vars(parent).get("presets", {}).get(preset, {}))
        # Its own are not advice: a misspelt one is refused.
        own = vars(plugin).get("presets", {}).get(preset, {})
        authors = {k for each in _outside(plugin.Options) for k in inspect.get_annotations(each)}
        authors.update(*(vars(c).get("presets", {}).get(preset, {}) for c in _outside(plugin)))
        authors -= {k for k, each in plugin.Options.model_fields.items() if each.is_required()}
        return replace(choice, defaults={**choice.defaults, **own}, authors=frozenset(authors))

    @property
    def name(self) -> str:
        return self.plugin.name

    @cached_property
    def options(self) -> Any:
        return self._validate({**self.defaults, **self.overrides})

    @property
    def values(self) -> dict[str, Any]:
        """Every option, as JSON."""
        values: dict[str, Any] = self.options.model_dump(mode="json")
        return values

    @property
    def variant(self) -> str:
        """The options that differ from the defaults, such as "d=0.5"."""
        try:
            usual = self._validate(self.defaults).model_dump(mode="json")
        except InputError:  # it has an option with no default
            usual = {}
        changed = {k: v for k, v in self.values.items() if k not in usual or usual[k] != v}
        return spelled(changed)

    @property
    def label(self) -> str:
        return f"{self.name} {self.variant}".strip()

    @cached_property
    def code(self) -> str:
        """Without a version, it covers the files that its options name too."""
        return code_of(self.plugin, dict(self.options))

    @property
    def keyed(self) -> dict[str, Any]:
        """The options that enter keys."""
        return keyed_options(self.plugin, self.options)

    @cached_property
    def identity(self) -> dict[str, Any]:
        files = {} if (code := code_of(self.plugin)) == self.code else {"files": self.code}
        return {"name": self.name, "options": self.keyed, "code": code, **files}

    def has(self, option: str) -> bool:
        return option in self.plugin.Options.model_fields

    def advised(self, advice: Mapping[str, Any]) -> "Choice[P]":
        """With other defaults, for those of the options that it has."""
        known = {key: value for key, value in advice.items() if self.has(key)}
        return replace(self, defaults={**self.defaults, **known})

    def nudged(self, advice: Mapping[str, Any]) -> "Choice[P]":
        """Like `advised`, for advice to a whole role: a default that its author wrote stays."""
        return self.advised({k: v for k, v in advice.items() if k not in self.authors})

    def updated(self, values: Mapping[str, Any]) -> "Choice[P]":
        parsed = {key: self._parse(key, value) for key, value in values.items()}
        return replace(self, overrides={**self.overrides, **parsed})

    def _parse(self, option: str, value: object) -> object:
        """Text from the command line, as the first reading that the option's type accepts."""
        if not isinstance(value, str) or not self.has(option):
            return value
        annotation: Any = self.plugin.Options.model_fields[option].annotation
        adapter = TypeAdapter(annotation)
        readings: list[object] = [None] if value.lower() in ("null", "none") else []
        readings += [value, *_as_json(value), value.split(",")]
        for reading in readings:
            try:
                return adapter.validate_python(reading)
            except ValidationError:
                continue
        return value

    def _validate(self, values: Mapping[str, Any]) -> Options:
        try:
            with contained():
                return self.plugin.Options(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem["msg"].removeprefix("Value error, ")
            if not problem["loc"]:
                raise InputError(f"Bad options for {self.name}: {cause}.") from None
            option = str(problem["loc"][0])
            raise InputError(f"Bad {self.name}.{option} {values.get(option)!r}: {cause}.") from None
        except Exception as error:  # from a validator of the plugin's
            raise InputError(f"Bad options for {self.name}: {describe(error)}") from error


def _outside(cls: type) -> list[type]:
    return [each for each in cls.__mro__ if not first_release(each.__module__)]


def assign(choices: Iterable[Choice[Any]], settings: Mapping[str, Any]) -> list[Choice[Any]]:
    """Apply `--set TARGET.OPTION=VALUE`, where a target is a plugin's name or its role."""
    chosen = list(choices)
    # Roles go first, so that `garnet.rate` beats `method.rate` in either order.
    names = {choice.name for choice in chosen}
    for key in sorted(settings, key=lambda key: key.partition(".")[0] in names):
        target, dot, option = key.partition(".")
        if not dot:
            raise InputError(f"Bad --set {key!r}: write NAME.OPTION=VALUE.")
        addressed = [c for c in chosen if target in (c.role, c.name)]
        if not addressed:
            raise unknown("--set target", target, names | {c.role for c in chosen})
        takers = [c for c in addressed if c.has(option)]
        if not takers:
            known = {name for c in addressed for name in c.plugin.Options.model_fields}
            raise unknown(f"option of {target}", option, known)
        if len(roles := sorted({c.role for c in takers})) > 1:
            ways = " or ".join(f"{role}.{option}" for role in roles)
            raise InputError(f"--set {key} could mean {ways}. Say which.")
        chosen = [c.updated({option: settings[key]}) if c in takers else c for c in chosen]
    for choice in chosen:
        _ = choice.options  # refuses bad values now
    return chosen


def spelled(options: Mapping[str, Any]) -> str:
    """As `--set` takes them, such as "d=0.5 reuse=false"."""
    return " ".join(f"{name}={short(value)}" for name, value in options.items())


def _as_json(text: str) -> list[object]:
    try:
        return [json.loads(text)]
    except ValueError:
        return []


def short(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(short, value))
    return f"{value:.4g}" if isinstance(value, float) else json.dumps(value).strip('"')

"""Suite files: a grid of tasks, methods, options and seeds, in TOML. See docs/scale.md."""

import itertools
import math
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from garbench.core import limits
from garbench.core.errors import InputError, contained, unknown, warn
from garbench.interfaces.faults import find_fault
from garbench.interfaces.plugin import Preset
from garbench.planning.plan import Plan
from garbench.planning.registry import installed
from garbench.planning.rewards import FILE
from garbench.planning.sharing import shared_choices
from garbench.planning.spec import Resources, Spec
from garbench.storage.formats import SUITE

_BUDGET = ("steps", "samples")
Settings = dict[str, Any]
"""Spec's fields, and plugins' options under dotted names such as `garnet.d`."""


@dataclass
class _Section:
    """The top of the file, a `[[task]]`, or a `[presets.NAME]` in either."""

    axes: dict[str, list[Any]] = field(default_factory=dict)
    """Each setting's values. One that is not in the grid has just one."""
    presets: dict[str, "_Section"] = field(default_factory=dict)


def read_suite(path: Path, flags: Mapping[str, Any], planner: Callable[[Spec], Plan]) -> list[Spec]:
    """Every Spec of the file, with `flags` laid over it, and checked by `planner`."""
    given = Spec.parse(**flags)
    forced = {name: getattr(given, name) for name in given.model_fields_set - {"set"}} | given.set
    with _within(str(path)):
        content = _load(path)
        tables = content.pop("task", [{}])
        if not (tables and isinstance(tables, list) and all(isinstance(t, dict) for t in tables)):
            raise InputError("Begin each task with [[task]].")
        top, specs, options = _section(content, path.parent), [], set[str]()
        for number, table in enumerate(tables, 1):
            with _within(f"task {number}" if table else ""):
                for settings in _combinations([top, _section(table, path.parent)], forced):
                    options |= {name for name in settings if "." in name}
                    specs.append(_checked(settings, planner))
    for name in sorted(options - {name for spec in specs for name in spec.set}):
        if name in forced:
            raise InputError(f"--set {name} applies to no job of {path}.")
        warn(f"{path}: {name} applies to no job.")
    return specs


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from None


def _load(path: Path) -> dict[str, Any]:
    try:
        raw = path.read_bytes()
        # Windows' tools begin a file with a byte-order mark, and PowerShell writes UTF-16.
        encoding = "utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        content = tomllib.loads(raw.decode(encoding))
    except OSError as error:
        raise InputError(f"Cannot read the suite: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError("Save the suite as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"This is not valid TOML: {error}.") from None
    version = content.pop("format", None)
    if type(version) is not int or version < 1:
        raise InputError(f"A suite begins with `format = {SUITE.number}`.")
    SUITE.refuse_later(version, "It")
    return content


def _section(table: dict[str, Any], folder: Path, nested: bool = False) -> _Section:
    section = _Section()
    for name, inner in ({} if nested else _pop_table(table, "presets")).items():
        if name not in get_args(Preset) or not isinstance(inner, dict):
            raise unknown("table under [presets]", name, get_args(Preset))
        with _within(f"presets.{name}"):
            section.presets[name] = _section(inner, folder, nested=True)
            if "preset" in section.presets[name].axes:
                raise InputError("It cannot choose another preset.")
    grid, options = _flat(_pop_table(table, "grid")), _flat(_pop_table(table, "set"))
    for name, value in options.items():
        if "." not in name:
            raise InputError(f"Bad set.{name}: under [set], write NAME.OPTION = VALUE.")
        section.axes[name] = [value]
    for name, value in table.items():
        section.axes[name] = [_setting(name, value, folder)]
    for name, values in grid.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"Bad grid.{name} {values!r}: list the values to try.")
        if name in section.axes:
            raise InputError(f"{name} is both in the grid and outside it.")
        with _within("grid"):
            section.axes[name] = [v if "." in name else _setting(name, v, folder) for v in values]
    return section


def _pop_table(table: dict[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(inner := table.pop(name, {}), dict):
        raise InputError(f"Bad {name} {inner!r}: it must be a table, as in [{name}].")
    return inner


def _flat(table: dict[str, Any]) -> Settings:
    """TOML reads `garnet.d = 1` as a table within a table."""
    flat: Settings = {}
    for name, value in table.items():
        inner = isinstance(value, dict) and "." not in name
        flat |= {f"{name}.{k}": v for k, v in value.items()} if inner else {name: value}
    return flat


def _setting(name: str, value: object, folder: Path) -> Any:
    if name in Resources.model_fields:
        raise InputError(f"{name} belongs to the machine, not the suite: give it as --{name}.")
    if name not in Spec.model_fields or name in ("set", "benchmark"):
        raise unknown("key", name, {*Spec.model_fields, "grid", "presets", "task"} - {name})
    if isinstance(value, bool) and Spec.model_fields[name].annotation is not bool:
        raise InputError(f"Bad {name}: it cannot be true or false.")
    if name == "dataset" and not isinstance(value, str):
        raise InputError(f"Bad dataset {value!r}: name one, or list several under [grid].")
    parsed = getattr(Spec.read({name: value}, spell=str), name)
    if isinstance(parsed, Path) or (name == "dataset" and parsed not in installed().plugins[name]):
        beside = folder / Path(parsed).expanduser()
        return beside if isinstance(parsed, Path) or beside.is_dir() else parsed
    if name in ("reward", "judge") and FILE.fullmatch(parsed):
        return str(folder / Path(parsed).expanduser())
    if name == "base" and (source := parsed.partition(":")[2]) and (folder / source).is_dir():
        return parsed.removesuffix(source) + str(folder / source)
    return parsed


def _combinations(sections: list[_Section], forced: Settings) -> Iterator[Settings]:
    plain = {name: values for section in sections for name, values in section.axes.items()}
    own_presets = plain.get("preset", [Spec().preset])
    for preset in [forced["preset"]] if "preset" in forced else own_presets:
        axes: dict[str, list[Any]] = {}
        for section in sections:
            # A budget is meant for the file's preset: `--preset smoke` must not run 100,000 steps.
            axes |= {
                k: v for k, v in section.axes.items() if preset in own_presets or k not in _BUDGET
            }
            axes |= section.presets.get(preset, _Section()).axes
        axes |= {name: [value] for name, value in (forced | {"preset": preset}).items()}
        if (count := math.prod(map(len, axes.values()))) > limits.SUITE_TASKS:
            raise InputError(f"Its grid has {count:,} points; the limit is {limits.SUITE_TASKS:,}.")
        for values in itertools.product(*axes.values()):
            yield dict(zip(axes, values, strict=True))


def _checked(settings: Settings, planner: Callable[[Spec], Plan]) -> Spec:
    """The Spec, without the options of installed plugins that it does not use."""
    plugins = installed().plugins
    fields = {name: value for name, value in settings.items() if "." not in name}

    def spec_for(used: set[str]) -> Spec:
        idle = {name for kind in plugins.values() for name in kind} - used - {"base"}  # a role too
        options = {k: v for k, v in settings.items() if "." in k and k.split(".")[0] not in idle}
        return Spec.read({**fields, "set": options}, spell=str)

    # Only a plan knows which plugins the preset and the dataset choose.
    bare = spec_for(set())
    usual = installed().conventions(bare.preset)
    named = {*map(str, bare.methods or ()), bare.dataset or usual.dataset}
    named |= {str(bare.base).partition(":")[0]}
    spec = spec_for(named | ({usual.folder_dataset} if bare.comparisons else set()))
    try:
        with contained():
            plan = planner(spec)
            spec = spec_for({each.name for each in (*shared_choices(plan), *plan.named_methods)})
            planner(spec)
    except Exception as error:  # a plugin's fault recurs when its task runs, and costs only that
        if isinstance(error, InputError) or not find_fault(error):
            raise
    return spec

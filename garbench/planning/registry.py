"""Finds the installed plugins. One that is broken is reported, and the rest keep working."""

import inspect
import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TypeVar, cast, get_args

import pluggy

from garbench.core.errors import InputError, contained, describe, unknown, warn
from garbench.interfaces import hooks
from garbench.interfaces.backbone import Backbone
from garbench.interfaces.base import Base
from garbench.interfaces.dataset import Dataset
from garbench.interfaces.defaults import Conventions
from garbench.interfaces.encoder import Encoder
from garbench.interfaces.method import Method
from garbench.interfaces.metric import Metric
from garbench.interfaces.options import Options
from garbench.interfaces.plugin import Plugin, Preset
from garbench.interfaces.preferences import PreferenceSource
from garbench.interfaces.ranker import Ranker
from garbench.interfaces.reward import Reward

KINDS: dict[str, type[Plugin]] = {
    "method": Method,
    "dataset": Dataset,
    "preferences": PreferenceSource,
    "backbone": Backbone,
    "reward": Reward,  # before its parent
    "ranker": Ranker,
    "encoder": Encoder,
    "base": Base,
    "metric": Metric,
}
P = TypeVar("P", bound=Plugin)


class Registry:
    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.plugins: dict[str, dict[str, type[Plugin]]] = {kind: {} for kind in KINDS}
        self.problems: list[str] = []
        self._guests: dict[str, dict[str, type[Plugin]]] = {kind: {} for kind in KINDS}
        self._packages: dict[type[Plugin], str] = {}
        self._manager = pluggy.PluginManager("garbench")
        self._manager.add_hookspecs(hooks)
        # pluggy's own loader stops at the first failure and hides duplicates. Our own
        # distribution goes first, so that no package can take over a built-in name.
        for point in sorted(points, key=lambda p: (_package(p).split()[0] != "garbench", p.value)):
            try:
                with contained():
                    self._load(point)
            except Exception as error:
                if self._manager.has_plugin(name := f"{_package(point)}:{point.name}"):
                    self._manager.unregister(name=name)
                self.problems.append(
                    f"The plugin {point.value} of {_package(point)} failed to load: "
                    + describe(error)
                )

    def known(self, kind: str) -> dict[str, type[Plugin]]:
        """Those that a name finds: the installed ones, and those admitted."""
        return self.plugins[kind] | self._guests[kind]

    def get(self, kind: str, name: str) -> type[P]:
        if name not in (known := self.known(kind)):
            raise unknown(kind, name, known)
        return cast("type[P]", known[name])

    def with_source(self, kind: str, text: str) -> tuple[type[P], dict[str, str]]:
        """For NAME or NAME:SOURCE, the plugin, and the option that the text sets."""
        name, _, source = text.partition(":")
        plugin: type[P] = self.get(kind, name)
        field = plugin.Options.model_fields.get("source")
        if source and not field:
            raise InputError(f"The {kind} {name} takes nothing after a colon, as {text} has.")
        if field and field.is_required() and not source:
            raise InputError(f"Write {name}:SOURCE. {field.description}")
        return plugin, {"source": source} if source else {}

    def method(self, named: str | type) -> type[Method]:
        """An installed method by its name, or any usable Method class."""
        if isinstance(named, str):
            return self.get("method", named)
        return cast("type[Method]", self._vetted("method", named))

    def admit(self, kind: str, plugin: type) -> str:
        """Lets a class be found by its name, as stored rankers and tasks find theirs.

        That lasts for this process. It is never a default, and it is not listed.
        """
        vetted = self._vetted(kind, plugin)
        self._guests[kind][vetted.name] = vetted
        return vetted.name

    def package(self, plugin: type[Plugin]) -> str:
        """The distribution and version that a plugin came from."""
        return self._packages.get(plugin, "not installed")

    def default_metrics(self) -> list[str]:
        metrics = cast("dict[str, type[Metric]]", self.plugins["metric"])
        default = [name for name, metric in metrics.items() if vars(metric).get("default") is True]
        return sorted(default, key=lambda name: metrics[name].order)

    def conventions(self, preset: Preset) -> Conventions:
        conventions: Conventions | None = self._manager.hook.garbench_conventions(preset=preset)
        if conventions is None:
            raise InputError("The built-in plugins did not load. Reinstall garbench.")
        return conventions

    def _vetted(self, kind: str, named: type) -> type[Plugin]:
        if kind_of(named) != kind:
            raise InputError(f"{named.__name__} is not a {KINDS[kind].__name__}.")
        plugin = cast("type[Plugin]", named)
        taken = self.plugins[kind].get(plugin.name, plugin)
        # By place, not identity, so that an installed plugin may be reloaded.
        if (taken.__module__, taken.__qualname__) != (plugin.__module__, plugin.__qualname__):
            raise InputError(
                f"{plugin.__name__} would pass for {plugin.name!r} of {self.package(taken)}. "
                "Give it a `name` of its own."
            )
        return plugin

    def _load(self, point: EntryPoint) -> None:
        module, package = point.load(), _package(point)
        self._manager.register(module, f"{package}:{point.name}")
        callers = self._manager.get_hookcallers(module)
        if not callers:
            raise InputError("it has no function marked with @garbench.hookimpl")
        for caller in callers:
            if not caller.has_spec():
                raise unknown("hook", caller.name, (n for n in vars(hooks) if "garbench_" in n))
        others = self._manager.get_plugins() - {module}
        for preset in get_args(Preset):  # so that a fault in this hook costs only its package
            self._manager.subset_hook_caller("garbench_conventions", others)(preset=preset)
        for listed in self._manager.subset_hook_caller("garbench_plugins", others)():
            for plugin in listed:
                try:
                    self._add(plugin, package)
                except InputError as error:
                    self.problems.append(f"A plugin of {package} is ignored: {error}")

    def _add(self, plugin: type[Plugin], package: str) -> None:
        kind = kind_of(plugin)
        if taken := self.plugins[kind].get(plugin.name):
            raise InputError(f"the {kind} {plugin.name!r} already comes from {self.package(taken)}")
        self.plugins[kind][plugin.name] = plugin
        self._packages[plugin] = package


def kind_of(plugin: object) -> str:
    """Which kind of plugin a class is. Raises `InputError` if it is not a usable one."""
    kinds = [k for k, base in KINDS.items() if inspect.isclass(plugin) and issubclass(plugin, base)]
    if not kinds:
        raise InputError(f"{plugin!r} is not a subclass of one of garbench's plugin classes")
    plugin = cast("type[Plugin]", plugin)
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", str(getattr(plugin, "name", ""))):
        raise InputError(f"{plugin.__name__} needs a `name` of lower-case letters, digits, - and _")
    if missing := sorted(getattr(plugin, "__abstractmethods__", ())):
        raise InputError(f"{plugin.__name__} does not define {', '.join(missing)}")
    if not (inspect.isclass(plugin.Options) and issubclass(plugin.Options, Options)):
        raise InputError(f"{plugin.__name__}.Options must subclass garbench.Options")
    presets = plugin.presets
    if not (isinstance(presets, Mapping) and all(isinstance(v, Mapping) for v in presets.values())):
        raise InputError(f"{plugin.__name__}.presets must map each preset to its options")
    if issubclass(plugin, Method):
        _check_declarations(plugin)
    if issubclass(plugin, Metric):
        if vars(plugin).get("default") is True and not isinstance(plugin.order, int | float):
            raise InputError(f"{plugin.__name__}.order must be a number")
        declared = getattr(plugin, "direction", None)
        ways = declared.values() if isinstance(declared, Mapping) else [declared]
        if any(way not in ("higher", "lower") for way in ways):
            raise InputError(f'{plugin.__name__} needs a `direction`, "higher" or "lower"')
    return kinds[0]


def _check_declarations(plugin: type[Method]) -> None:
    allowed = {
        "conditioning": ("none", "separate", "native"),
        "works_on": ("any", "pixels", "base"),
        "learns_from": ("nothing", "pairs", "scores", "gradients", None),
    }
    for name, values in allowed.items():
        if getattr(plugin, name) not in values:
            raise InputError(f"{plugin.__name__}.{name} must be one of {values}")
    if not isinstance(plugin.strength, Mapping):
        raise InputError(f"{plugin.__name__}.strength must map one option to its values")


@cache
def installed() -> Registry:
    registry = Registry(entry_points(group="garbench"))
    for problem in registry.problems:
        warn(problem)
    return registry


def _package(point: EntryPoint) -> str:
    return f"{point.dist.name} {point.dist.version}" if point.dist else point.module

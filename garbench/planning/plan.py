"""Settles every name, option and default of a Spec."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from garbench.core.errors import InputError, printable
from garbench.core.images import Shape
from garbench.interfaces.backbone import Backbone
from garbench.interfaces.base import Base
from garbench.interfaces.corpus import Corpus
from garbench.interfaces.dataset import Dataset, load_checked
from garbench.interfaces.defaults import Defaults
from garbench.interfaces.encoder import Encoder
from garbench.interfaces.method import Method, strength_of
from garbench.interfaces.metric import Metric
from garbench.interfaces.plugin import Plugin
from garbench.interfaces.preferences import PreferenceSource
from garbench.interfaces.ranker import Ranker
from garbench.planning.choice import Choice, assign
from garbench.planning.datasets import Goal, find_goals, open_dataset
from garbench.planning.registry import installed
from garbench.planning.spec import Spec

KIND_OF_ROLE = {
    "preferences": "preferences",
    "proxy": "ranker",
    "judge": "ranker",
    "encoder": "encoder",
    "backbone": "backbone",
}


@dataclass(frozen=True, kw_only=True)
class Plan:
    spec: Spec
    source: Dataset
    goals: tuple[Goal, ...]
    dataset: Choice[Dataset]
    preferences: Choice[PreferenceSource]
    proxy: Choice[Ranker]
    judge: Choice[Ranker]
    encoder: Choice[Encoder]
    backbone: Choice[Backbone]
    base: Choice[Base] | None
    metrics: tuple[Choice[Metric], ...]
    named_methods: tuple[Choice[Method], ...]
    """Without the backbone's advice, which needs the data. See `methods`."""
    steps: int
    samples: int
    batch_size: int
    ema: float
    preferred_fraction: float

    @cached_property
    def corpus(self) -> Corpus:
        return load_checked(self.source)

    @cached_property
    def networks(self) -> Backbone:
        shape = self.corpus.shape
        if self.base:
            try:
                shape = Shape(self.base.plugin(self.base.options, shape).code_size, 1, 1)
            except InputError as error:
                way_out = (
                    "Give --set dataset.size=N, or drop" if self.dataset.has("size") else "Drop"
                )
                problem = f"{self.base.name} does not fit {self.dataset_name}: {error}."
                raise InputError(f"{problem} {way_out} --base.") from None
        return self.backbone.plugin(self.backbone.options, shape)

    @cached_property
    def methods(self) -> list[Choice[Method]]:
        advice = self.networks.method_defaults()
        methods = [m if m.plugin.own_network else m.advised(advice) for m in self.named_methods]
        # A base's options were chosen with its backbone, so they have the last word.
        tuned = self.base.plugin.defaults(self.spec.preset) if self.base else Defaults()
        return [_advised(method, tuned) for method in methods]

    @property
    def dataset_name(self) -> str:
        location = self.source.location
        return printable(location.folder.name) if location.comparisons else self.dataset.name


def make_plan(spec: Spec, data: Path, cache: Path) -> Plan:
    """Raises `InputError` for any unknown name or bad option. Decodes and trains nothing."""
    registry = installed()
    conventions = registry.conventions(spec.preset)
    usual = conventions.conditional_methods if spec.conditional else conventions.methods
    base: type[Base] | None = registry.get("base", spec.base) if spec.base else None
    usual = (base and conventions.base_methods) or usual
    methods = [registry.method(named) for named in spec.methods or usual]
    dataset, source = open_dataset(spec, data, cache)
    declared = source.defaults(spec.preset)
    for_codes = base.defaults(spec.preset) if base else Defaults()

    def setting(name: str) -> Any:
        layers = (spec, for_codes, declared, conventions.defaults)
        return next((v for layer in layers if (v := getattr(layer, name, None)) is not None), None)

    def choose(role: str, plugin: type[Plugin]) -> Choice[Any]:
        choice = Choice.of(role, plugin, spec.preset)
        for defaults in (conventions.defaults, declared, for_codes):
            choice = _advised(choice, defaults)
        return choice

    metrics = spec.metrics or (*registry.default_metrics(), *declared.metrics)
    guards = [name for name, m in registry.plugins["metric"].items() if getattr(m, "guard", False)]
    guards.append(_roles(spec)["quality"])  # on which the flag `poor` rests
    choices = assign(
        [
            dataset,
            *(choose(r, registry.get(kind, setting(r))) for r, kind in KIND_OF_ROLE.items()),
            *([choose("base", base)] if base else []),
            *(choose("method", method) for method in methods),
            *(
                choose("metric", registry.get("metric", m))
                for m in dict.fromkeys([*metrics, *guards])
            ),
        ],
        spec.set,
    )
    by_role: dict[str, Any] = {choice.role: choice for choice in choices}
    attributes = source.attributes()
    plan = Plan(
        spec=spec,
        source=source,
        goals=find_goals(spec.attr or [declared.attr or attributes[0]], attributes),
        dataset=dataset,
        **{role: by_role[role] for role in KIND_OF_ROLE},
        base=by_role.get("base"),
        metrics=tuple(choice for choice in choices if choice.role == "metric"),
        named_methods=tuple(choice for choice in choices if choice.role == "method"),
        **{n: setting(n) for n in ("steps", "samples", "batch_size", "ema", "preferred_fraction")},
    )
    _check(plan)
    _check_base(plan, conventions.base, for_codes.backbone)
    return plan


def _roles(spec: Spec) -> dict[object, str]:
    """Of several that claim a role, one that the user names goes first, and then a built-in one."""
    metrics = installed().known("metric")
    named = [n for n in (*(spec.metrics or ()), *installed().plugins["metric"]) if n in metrics]
    return {vars(metrics[name]).get("role"): name for name in reversed(named)}


def drift_metric(spec: Spec) -> str | None:
    return _roles(spec).get("drift") if spec.base else None


def leading_metrics(spec: Spec) -> tuple[str, str, str]:
    """The metric that sorts the board and that tuning seeks, and those of quality and variety."""
    roles = _roles(spec)
    return roles["mix" if spec.target_shares else "preference"], roles["quality"], roles["variety"]


def _advised(choice: Choice[Any], defaults: Defaults) -> Choice[Any]:
    for target in (choice.role, choice.name):
        choice = choice.advised(defaults.options.get(target, {}))
    return choice


def _check(plan: Plan) -> None:
    if plan.spec.conditional and len(plan.goals) < 2:
        raise InputError("--conditional needs two or more attributes, as in --attr open,not-open.")
    if not plan.spec.conditional and len({g.attribute for g in plan.goals}) < len(plan.goals):
        raise InputError("No image satisfies both an attribute and its reverse: add --conditional.")
    if plan.proxy.plugin.privileged:
        raise InputError(
            f"{plan.proxy.name} knows more than the comparisons say, so it cannot be the proxy."
        )


def _check_base(plan: Plan, usual: str | None, for_codes: str | None) -> None:
    add = f"Add --base {usual or 'NAME'}."
    if plan.spec.drift and not plan.base:
        raise InputError(f"--drift is the distance from a pretrained generator. {add}")
    for method in plan.named_methods if plan.spec.drift else ():
        if (option := strength_of(method.plugin)[0]) in method.overrides:
            raise InputError(f"--drift finds {method.name}.{option}, which --set fixes. Drop one.")
    for method in () if plan.base else plan.named_methods:
        if method.plugin.works_on == "base":
            raise InputError(f"{method.name} tunes a pretrained generator, and needs one. {add}")
    if plan.backbone.plugin.for_codes and not plan.base:
        raise InputError(f"The backbone {plan.backbone.name} draws a base's codes. {add}")
    if plan.base and not plan.backbone.plugin.for_codes:
        raise InputError(
            f"The backbone {plan.backbone.name} draws pixels, and methods on a base see codes. "
            f"Give --backbone {for_codes or 'one for codes'}, or leave out --base."
        )

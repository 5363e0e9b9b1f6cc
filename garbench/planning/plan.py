"""Settles every name, option and default of a Spec."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from garbench.core import limits
from garbench.core.errors import InputError, printable
from garbench.core.images import SMALL, Shape
from garbench.interfaces.backbone import Backbone
from garbench.interfaces.base import Base
from garbench.interfaces.benchmark import Benchmark
from garbench.interfaces.corpus import Corpus, Part
from garbench.interfaces.dataset import Dataset, load_checked
from garbench.interfaces.defaults import Defaults
from garbench.interfaces.encoder import Encoder
from garbench.interfaces.method import Method
from garbench.interfaces.metric import Metric
from garbench.interfaces.plugin import Plugin
from garbench.interfaces.preferences import PreferenceSource
from garbench.interfaces.prompts import Prompts
from garbench.interfaces.ranker import Ranker
from garbench.interfaces.reward import Reward
from garbench.planning.benchmarks import benchmark_with, published_options
from garbench.planning.borrowed_base import BorrowedBase, borrowed_base
from garbench.planning.choice import Choice, assign
from garbench.planning.datasets import BaseSamples, Goal, find_goals, open_dataset
from garbench.planning.prompts import prompts_of
from garbench.planning.registry import installed
from garbench.planning.rewards import find_reward, names_reward
from garbench.planning.spec import Spec
from garbench.storage.keys.versions import declared_version
from garbench.storage.official import PublishedOptions
from garbench.storage.rules import BUDGET, PRECISION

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
    validator: Choice[Ranker]
    """Stands in for the judge wherever an option is chosen."""
    encoder: Choice[Encoder]
    backbone: Choice[Backbone]
    base: Choice[Base] | None
    native_shape: Shape | None
    """Of the base's images, if it is pretrained."""
    prompts: Prompts | None
    borrowed: BorrowedBase | None
    benchmark: Benchmark | None
    """The one whose task this is. Methods then default to the options of their published rows."""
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

    @property
    def shape(self) -> Shape:
        """Of the images. A base's own samples need not be drawn for it."""
        fixed = self.borrowed.shape if self.borrowed else self.native_shape
        if fixed is None or self.dataset.plugin is BaseSamples:
            return fixed or self.corpus.shape
        if self.corpus.shape != fixed:
            drawn, given = ("×".join(map(str, s)) for s in (fixed, self.corpus.shape))
            way_out = "Give" if self.borrowed else "Drop --dataset, or give"
            raise InputError(
                f"{self.base_name} draws images of {drawn}, and those of {self.dataset_name} are "
                f"{given}. {way_out} a folder, which is read at the base's size."
            )
        return fixed

    @cached_property
    def networks(self) -> Backbone:
        shape = self.shape
        if self.base:
            try:
                base = self.base.plugin.built(self.base.options, shape, self.prompts)
            except InputError as error:
                if self.native_shape:
                    raise
                way_out = (
                    "Give --set dataset.size=N, or drop" if self.dataset.has("size") else "Drop"
                )
                problem = f"{self.base.name} does not fit {self.dataset_name}: {error}."
                raise InputError(f"{problem} {way_out} --base.") from None
            shape = Shape(*base.as_images(torch.zeros(1, base.code_size)).shape[1:])
        return self.backbone.plugin(self.backbone.options, shape)

    @cached_property
    def methods(self) -> list[Choice[Method]]:
        advice = self.networks.method_defaults()

        def ignores_it(method: type[Method]) -> bool:
            # A GAN's rate suits a small flow too, but washes a pretrained network's pictures out.
            return method.own_network or bool(self.native_shape and method.works_on == "base")

        methods = [m if ignores_it(m.plugin) else m.nudged(advice) for m in self.named_methods]
        # A base's options were chosen with its backbone, so they have the last word.
        tuned = self.base.plugin.defaults(self.spec.preset) if self.base else Defaults()
        return [_advised(m, tuned).advised(self._published(m).options) for m in methods]

    def asked(self, part: Part, n: int) -> Tensor | None:
        """With prompts, those of n samples."""
        return self.prompts.in_turn(part, n) if self.prompts else None

    def trials_behind(self, method: Choice[Method]) -> int:
        """The tuning trials that its options come from, before any of `--tuned`."""
        if self.spec.trials is not None:
            return self.spec.trials
        return 0 if method.variant else self._published(method).trials

    def _published(self, method: Choice[Method]) -> PublishedOptions:
        row = published_options(self.benchmark).get(method.name) if self.benchmark else None
        same = row and row.version and row.version == declared_version(method.plugin)
        return row if row and same else PublishedOptions({}, 0, None)

    @property
    def drift(self) -> float | None:
        """To which each run is scaled. Options that were tuned at the budget are run at it."""
        spec = self.spec
        return spec.drift or (
            BUDGET if spec.tuned and self.base and not spec.target_shares else None
        )

    @property
    def dataset_name(self) -> str:
        own = self.dataset.name == installed().conventions(self.spec.preset).folder_dataset
        return printable(self.source.location.folder.name) if own else self.dataset.name

    @property
    def base_name(self) -> str | None:
        """With a folder's name in place of its path."""
        name, colon, source = (self.spec.base or "").partition(":")
        folder = Path(source).expanduser()
        source = folder.resolve().name if source and folder.is_dir() else source
        return printable(name + colon + source) or None


def make_plan(spec: Spec, data: Path, cache: Path) -> Plan:
    """Raises `InputError` for any unknown name or bad option. Decodes and trains nothing."""
    registry = installed()
    conventions = registry.conventions(spec.preset)
    usual = conventions.conditional_methods if spec.conditional else conventions.methods
    borrowed = borrowed_base(spec.base)
    base, native_shape = (borrowed.choice, None) if borrowed else _base(spec)
    prompts = prompts_of(spec, base.plugin.known_prompts(base.options) if base else None)
    usual = (base and conventions.base_methods) or usual
    methods = [registry.method(named) for named in spec.methods or usual]
    shape = borrowed.shape if borrowed and spec.dataset else native_shape
    dataset, source = open_dataset(spec, data, cache, shape)
    declared = source.defaults(spec.preset)
    for_codes = base.plugin.defaults(spec.preset) if base else Defaults()
    named = () if spec.reward else spec.attr or source.attributes()[:1]
    benchmark = benchmark_with(spec, dataset.name, ",".join(named))
    layers = [  # the strongest first
        *[conventions.with_reward] * bool(spec.reward),
        for_codes,
        *[conventions.with_votes] * bool(spec.votes),
        declared,
        *[conventions.with_large_images] * (max(native_shape or [0]) > SMALL),
        conventions.defaults,
    ]

    def setting(name: str, given: Spec | None = spec) -> Any:
        values = (getattr(layer, name, None) for layer in (given, *layers))
        return next((value for value in values if value is not None), None)

    def choose(role: str, plugin: type[Plugin], own: Mapping[str, str] = {}) -> Choice[Any]:
        choice = Choice.of(role, plugin, spec.preset)
        for defaults in reversed(layers):
            # On a benchmark, a method has the same options whatever the dataset.
            if not (benchmark and role == "method" and defaults is declared):
                choice = _advised(choice, defaults)
        return choice.advised(own)

    def shared(role: str) -> Choice[Any]:
        if role == "proxy" and spec.reward:
            return choose(role, *find_reward(spec.reward))
        if role == "judge" and spec.judge and names_reward(spec.judge):
            return choose(role, *find_reward(spec.judge))
        return choose(role, registry.get(KIND_OF_ROLE[role], setting(role)))

    metrics = spec.metrics or (*registry.default_metrics(), *declared.metrics)
    guards = [name for name, m in registry.plugins["metric"].items() if getattr(m, "guard", False)]
    guards += [_roles(spec)["quality"], PRECISION]  # on which the flag `poor` rests
    self_judged = spec.reward and not spec.judge
    choices = assign(
        [
            dataset,
            *(shared(role) for role in KIND_OF_ROLE if not (role == "judge" and self_judged)),
            *([choose("base", base.plugin, base.defaults)] if base else []),
            *(choose("method", method) for method in methods),
            *(
                choose("metric", registry.get("metric", m))
                for m in dict.fromkeys([*metrics, *guards])
            ),
        ],
        spec.set,
    )
    by_role: dict[str, Any] = {choice.role: choice for choice in choices}
    proxy = by_role["proxy"]
    validator = by_role.setdefault("judge", replace(proxy, role="judge"))
    if issubclass(validator.plugin, Reward):  # which cannot be trained again, apart from itself
        learned = choose("judge", registry.get("ranker", setting("judge", None)))
        validator = replace(proxy, role="judge") if spec.reward else learned
    attributes = [proxy.plugin.attribute(proxy.options)] if spec.reward else source.attributes()
    if not attributes:
        raise InputError(
            f"Say what is preferred: add --reward ({', '.join(registry.plugins['reward'])} or "
            "FILE.py:FUNCTION), or votes with --dataset FOLDER --comparisons FILE."
        )
    first = attributes[0] if spec.reward else declared.attr or attributes[0]
    plan = Plan(
        spec=spec,
        source=source,
        goals=find_goals(spec.attr or [first], attributes),
        dataset=dataset,
        **{role: by_role[role] for role in KIND_OF_ROLE},
        validator=validator,
        base=by_role.get("base"),
        native_shape=native_shape,
        prompts=prompts,
        benchmark=benchmark,
        borrowed=borrowed,
        metrics=tuple(choice for choice in choices if choice.role == "metric"),
        named_methods=tuple(choice for choice in choices if choice.role == "method"),
        **{n: setting(n) for n in ("steps", "samples", "batch_size", "ema", "preferred_fraction")},
    )
    _check(plan)
    _check_base(plan, conventions.base, for_codes.backbone)
    return plan


def _base(spec: Spec) -> tuple[Choice[Base] | None, Shape | None]:
    """With the shape of its images, if it is pretrained."""
    if not spec.base:
        return None, None
    found: tuple[type[Base], dict[str, str]] = installed().with_source("base", spec.base)
    base = Choice.of("base", found[0], spec.preset).advised(found[1])
    own = {k: v for k, v in spec.set.items() if k.split(".")[0] in ("base", base.name)}
    [base] = assign([base], own)
    shape = base.plugin.native_shape(base.options)
    if shape and max(shape) > limits.BASE_SIDE:
        raise InputError(f"{spec.base} draws {max(shape)} px, and the limit is {limits.BASE_SIDE}.")
    return base, shape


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
    choice = choice.nudged(defaults.options.get(choice.role, {}))
    return choice.advised(defaults.options.get(choice.name, {}))


def _check(plan: Plan) -> None:
    if plan.spec.conditional and len(plan.goals) < 2:
        raise InputError("--conditional needs two or more attributes, as in --attr open,not-open.")
    if not plan.spec.conditional and len({g.attribute for g in plan.goals}) < len(plan.goals):
        raise InputError("No image satisfies both an attribute and its reverse: add --conditional.")
    if plan.spec.votes and "limit" in plan.preferences.overrides:
        raise InputError("--votes and preferences.limit both limit the comparisons. Drop one.")
    for flag in ("proxy", "votes", "comparisons") if plan.spec.reward else ():
        if getattr(plan.spec, flag):
            raise InputError(f"--reward says what is preferred, in place of --{flag}. Drop one.")
    if plan.proxy.plugin.privileged:
        raise InputError(
            f"{plan.proxy.name} knows more than the comparisons say, so it cannot be the proxy."
        )


def _check_base(plan: Plan, usual: str | None, for_codes: str | None) -> None:
    add = f"Add --base {usual or 'NAME'}."
    if plan.borrowed and plan.base and plan.base.overrides:
        option = next(iter(plan.base.overrides))
        raise InputError(f"{plan.base_name} is already trained, so base.{option} cannot be set.")
    if plan.spec.drift and not plan.base:
        raise InputError(f"--drift is the distance from a pretrained generator. {add}")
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

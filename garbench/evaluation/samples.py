"""Hands metrics their Evaluation, and names what they find."""

import copy
import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

from garbench.core.direction import Direction
from garbench.core.errors import InputError, collected_warnings, contained, describe
from garbench.core.images import reduced
from garbench.core.seeding import generator_for
from garbench.evaluation.image_set import Images
from garbench.evaluation.setup import EvaluationSetup
from garbench.interfaces.corpus import Corpus
from garbench.interfaces.method import Method
from garbench.interfaces.metric import Flows, Metric, Setting
from garbench.planning.choice import Choice
from garbench.storage.keys.versions import metric_version
from garbench.storage.results import Measurement

T = TypeVar("T")
FEWEST = 500  # on a base, of the samples that a costly metric takes
Draw = Callable[[int, int | None], Tensor]
"""Gives n uint8 samples for a condition; a fixed set of images gives all that it has."""


class SamplingError(Exception):
    """The method failed, rather than the metric."""


@dataclass
class Samples:
    """One generator's samples, drawn when a metric first asks."""

    setup: EvaluationSetup
    draw: Draw
    count: int
    device: torch.device
    method: Callable[[], Method] | None = None
    """Gives the trained one, where the samples are a method's."""
    orders: dict[tuple[int, int | None], Tensor] = field(default_factory=dict)
    """On a base, the order in which metrics get each draw."""
    _drawn: dict[tuple[int, int | None], Images] = field(default_factory=dict)
    _shared: dict[tuple[object, ...], Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls, setup: EvaluationSetup, images: Mapping[int | None, Tensor], device: torch.device
    ) -> "Samples":
        """A fixed set of images for each condition."""
        count = min(map(len, images.values()))
        return cls(setup, lambda _, condition: images[condition], count, device)

    def get(self, n: int, condition: int | None) -> Images:
        if (n, condition) not in self._drawn:
            try:
                with contained():
                    images = self.draw(n, condition)
            except Exception as error:
                raise SamplingError(describe(error)) from error
            self._drawn[n, condition] = Images(images, self.setup.networks, self.device)
        return self._drawn[n, condition]

    def order(self, n: int, condition: int | None) -> Tensor | None:
        if self.setup.base is not None and (n, condition) not in self.orders:
            self.orders[n, condition] = unchosen_order(self.get(n, condition).images)
        return self.orders.get((n, condition))

    def measure(self, choice: Choice[Metric]) -> Measurement:
        """One metric, over every attribute and condition. A metric's fault costs only itself."""
        with collected_warnings() as warnings:
            try:
                with contained():
                    found = self._compute(choice)
            except SamplingError:
                raise
            except Exception as error:
                return Measurement(version=version_of(choice), error=describe(error))
        found.warnings = list(dict.fromkeys(warnings))
        return found

    def _compute(self, choice: Choice[Metric]) -> Measurement:
        metric, goals = choice.plugin(choice.options), self.setup.networks.goals
        if reason := metric.unsupported(self.setup.setting):
            raise InputError(reason)
        directions = directions_of([choice])
        views = (
            View(self, condition, goal, shuffled=True)
            for condition in self.setup.conditions
            for goal in (
                [condition]
                if condition is not None
                else range(len(goals) if metric.per_attribute else 1)
            )
        )
        found: dict[str, dict[str, float]] = defaultdict(dict)
        flags: set[str] = set()
        seen = 0
        for view in views:  # one at a time, as each holds its copies
            seen += 1
            values = _as_values(metric.name, metric.compute(view))
            raised_flags = metric.flags(values)
            flags.update([raised_flags] if isinstance(raised_flags, str) else raised_flags)
            for name, value in values.items():
                found[name][goals[view.goal].name] = value
        result = Measurement(version=version_of(choice), flags=sorted(flags))
        if type(edition := vars(choice.plugin).get("version")) in (int, float):
            result.edition = cast("float", edition)
        for name, by_goal in found.items():
            each = {f"{name}/{goal}": v for goal, v in by_goal.items()} if seen > 1 else {}
            result.values |= {name: fmean(by_goal.values()), **each}
            if name in directions:
                result.directions |= dict.fromkeys([name, *each], directions[name])
        return Measurement(**dict(result))  # refuses names and flags that are not text


@dataclass(frozen=True)
class View:
    """Implements `Evaluation`, for one condition's samples and one goal.

    It hands out copies, so that a metric which changes a tensor in place spoils no other.
    """

    source: Samples
    condition: int | None
    goal: int
    shuffled: bool = False
    """If not, the samples stay as drawn, so that rows show the pictures of the same noise."""

    @property
    def setting(self) -> Setting:
        return self.source.setup.setting

    @cached_property
    def samples(self) -> Images:
        return self.at_least(0)

    @cached_property
    def enough(self) -> Images:
        source, asked = self.source, (self.source.count, self.condition)
        if (order := source.order(*asked)) is None:
            return self.samples
        rows = order[: enough_of(source.setup.samples)]
        if (key := ("enough", self.condition)) not in source._shared:
            source._shared[key] = source.get(*asked).subset(rows)
        return self._seen(source._shared[key])

    @cached_property
    def reference(self) -> Images:
        return self._seen(self.source.setup.references[self.condition])

    @cached_property
    def real(self) -> Images:
        return self._seen(self.source.setup.real)

    @cached_property
    def base(self) -> Images:
        if self.source.setup.base is None:
            raise InputError("it needs --base")
        return self._seen(self.source.setup.base)

    @property
    def flows(self) -> Flows | None:
        if self.source.method is None:
            return None
        method = self.source.method().eval()
        base, flow = method.task.base, method.flow_of_samples(self.condition)
        return None if base is None or flow is None else Flows(base, flow)

    @cached_property
    def train(self) -> Corpus:
        return copy.deepcopy(self.source.setup.train)

    @cached_property
    def held_out(self) -> Corpus:
        return copy.deepcopy(self.source.setup.held_out)

    @property
    def device(self) -> torch.device:
        return self.source.device

    def at_least(self, n: int) -> Images:
        asked = max(n, self.source.count), self.condition
        return self._seen(
            self.source.get(*asked), self.source.order(*asked) if self.shuffled else None
        )

    def shared(self, key: str, compute: Callable[[], T]) -> T:
        full_key, memory = (key, self.condition, self.goal), self.source._shared
        if full_key not in memory:
            memory[full_key] = compute()
        return cast("T", memory[full_key])

    def _seen(self, images: Images, order: Tensor | None = None) -> Images:
        edges, classes = None, self.setting.classes
        if classes and not self.setting.labelled:
            real = replace(self.source.setup.real, device=self.device).seen_for(self.goal)
            edges = real.scores.quantile(torch.arange(1, classes) / classes)
        seen = replace(images, device=self.device).seen_for(self.goal, edges)
        return cast("Images", _Copies(seen, order))


class _Copies:
    """Stands for an image set, and copies each of its tensors on first use."""

    def __init__(self, original: Images, order: Tensor | None) -> None:
        self._original, self._order = original, order

    def __getattr__(self, name: str) -> Tensor:
        value = getattr(self._original, name)
        value = reduced(value) if name == "images" else value
        setattr(self, name, value := value.clone() if self._order is None else value[self._order])
        return cast("Tensor", value)


def enough_of(samples: int) -> int:
    return max(FEWEST, samples // 4)


def unchosen_order(images: Tensor) -> Tensor:
    """The same for any order of the same images, and another if one pixel of any changes.

    So whoever made them can tell neither a sample's fold, nor whether it is among the first.
    """
    hashes = [hashlib.sha256(image.contiguous().numpy().data).hexdigest() for image in images]
    ordered = torch.tensor(sorted(range(len(hashes)), key=hashes.__getitem__))
    return ordered[torch.randperm(len(ordered), generator=generator_for(sorted(hashes)))]


def version_of(choice: Choice[Metric]) -> str:
    return metric_version(choice.identity)


def directions_of(metrics: Iterable[Choice[Metric]]) -> dict[str, Direction]:
    directions: dict[str, Direction] = {}
    for metric in metrics:
        declared = metric.plugin.direction
        directions |= {metric.name: declared} if isinstance(declared, str) else declared
    return directions


def _as_values(name: str, computed: float | Mapping[str, float]) -> dict[str, float]:
    named = computed if isinstance(computed, Mapping) else {name: computed}
    values = {key: float(value) for key, value in named.items()}
    for key, value in values.items():
        if not math.isfinite(value):
            raise InputError(f"{key} came out as {value}")
    return values

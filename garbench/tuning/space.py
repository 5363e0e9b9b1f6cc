"""Which of a method's options are searched, and over what values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, get_args

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from garbench.core.errors import InputError, unknown
from garbench.interfaces.method import Method
from garbench.interfaces.options import Search, search_space
from garbench.planning.choice import Choice


class Dimension(BaseModel):
    """A `Search` together with its option's type, in a form that a study can store."""

    low: float = 0
    high: float = 0
    log: bool = False
    integer: bool = False
    choices: list[Any] = []

    @classmethod
    def of(cls, search: Search, annotation: object) -> Self:
        if search.choices:
            return cls(choices=to_jsonable_python(search.choices))
        types = (annotation, *get_args(annotation))
        integer = int in types and float not in types
        return cls(low=search.low or 0, high=search.high or 0, log=search.log, integer=integer)

    def at(self, fraction: float) -> Any:
        """The value that lies this far along, for a fraction in [0, 1)."""
        if self.choices:
            return self.choices[int(fraction * len(self.choices))]
        if self.log:
            return self.rounded(self.low * math.pow(self.high / self.low, fraction))
        return self.rounded(self.low + (self.high - self.low) * fraction)

    def rounded(self, value: float) -> float:
        """To the four digits that boards print, so that a printed option is the one that ran."""
        if self.integer:
            return round(value)
        short, width = float(f"{value:.4g}"), self.high - self.low
        harmless = self.low <= short <= self.high and abs(short - value) < width / 100
        return short if harmless else value


Space = dict[str, Dimension]


def searchable(method: Choice[Method]) -> dict[str, Search]:
    """The method's declared space, less what the user fixed with `--set`."""
    declared = search_space(method.plugin.Options)
    return {name: search for name, search in declared.items() if name not in method.overrides}


def space_of(method: Choice[Method], only: Sequence[str] | None, for_mix: bool) -> Space:
    free = searchable(method)
    if only is not None:
        free = {name: search for name, search in free.items() if name in only}
    elif for_mix:
        free = {name: search for name, search in free.items() if search.mix} or free
    fields = method.plugin.Options.model_fields
    return {name: Dimension.of(search, fields[name].annotation) for name, search in free.items()}


def why_nothing_to_search(method: Choice[Method]) -> str:
    if not search_space(method.plugin.Options):
        return "it declares no search space"
    if not searchable(method):
        return "--set fixes every option that it searches"
    return "--search names none of its options"


def check_names(only: Sequence[str], methods: Sequence[Choice[Method]]) -> None:
    declared = {name for method in methods for name in search_space(method.plugin.Options)}
    for name in only:
        if name not in declared:
            raise unknown("--search option", name, declared)
        if not any(name in searchable(method) for method in methods):
            raise InputError(f"--search names {name}, and --set fixes it. Drop one of them.")


def with_options(method: Choice[Method], options: Mapping[str, Any]) -> Choice[Method]:
    # Not `Choice.updated`, which would read a choice such as "none" as command-line text.
    return replace(method, overrides={**method.overrides, **options})

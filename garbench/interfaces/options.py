"""Typed options, with their search space declared beside them."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """A plugin's settings. Unknown keys are refused; a field's docstring is its help."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


@dataclass(frozen=True)
class Search:
    """Where `garbench tune` looks: `d: Annotated[float, Search(0.1, 10, log=True)] = 5`.

    Give a range for a float or an integer, or else `choices`.
    """

    low: float | None = None
    high: float | None = None
    log: bool = False
    choices: tuple[Any, ...] = ()
    mix: bool = False
    """Whether it steers the mix of classes. If any do, `--target-shares` searches only those."""

    def __post_init__(self) -> None:
        has_range = self.low is not None and self.high is not None and self.low < self.high
        if has_range == bool(self.choices):
            raise ValueError("Search takes either low < high or choices")
        if self.log and (self.low is None or self.low <= 0):
            raise ValueError("Search on a log scale needs a range above zero")

    def __str__(self) -> str:
        if self.choices:
            return " | ".join(map(str, self.choices))
        return f"{self.low:g} to {self.high:g}" + (", log" if self.log else "")


def search_space(options: type[Options]) -> dict[str, Search]:
    return {
        name: mark
        for name, field in options.model_fields.items()
        for mark in field.metadata
        if isinstance(mark, Search)
    }

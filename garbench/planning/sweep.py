"""From one request to a run of each method at each of its strengths."""

from collections.abc import Callable, Mapping
from typing import Annotated

from pydantic import Field

from garbench.core.errors import InputError, unknown, warn
from garbench.interfaces.method import strength_of
from garbench.planning.plan import Plan
from garbench.planning.registry import installed
from garbench.planning.spec import COMMAS, Request, Spec, assignments


class Sweep(Request):
    values: Annotated[
        dict[str, Annotated[tuple[float, ...], COMMAS, Field(min_length=1)]],
        assignments("METHOD=A,B"),
    ] = {}
    """In place of those that a method declares."""
    at: Annotated[tuple[Annotated[float, Field(gt=0)], ...], COMMAS] = ()
    """The drifts at which to compare."""


def sweep_specs(
    spec: Spec, values: Mapping[str, tuple[float, ...]], planner: Callable[[Spec], Plan]
) -> list[Spec]:
    """A method that declares no strength runs once."""
    spec = spec.model_copy(update={"base": spec.base or installed().conventions(spec.preset).base})
    methods, specs = planner(spec).named_methods, []
    names = {method.name for method in methods}
    for name in values.keys() - names:
        raise unknown("method in --values", name, names)
    for method in methods:
        option, declared = strength_of(method.plugin)
        if option in method.overrides:
            raise InputError(
                f"The sweep varies {option}: give --values {method.name}=A,B, not --set."
            )
        if not option and method.name in values:
            raise InputError(f"{method.name} declares no `strength` for --values to set.")
        if not option and method.plugin.learns_from != "nothing":
            warn(f"{method.name} declares no `strength`, so it runs once.")
        of_methods = {*names, "method"} - {"base"}  # `--set base.x` is the pretrained base's
        shared = {k: v for k, v in spec.set.items() if k.partition(".")[0] not in of_methods}
        own = {f"method.{name}": value for name, value in method.overrides.items()}
        settings = [{f"method.{option}": value} for value in values.get(method.name, declared)]
        specs += [
            spec.model_copy(update={"methods": (method.plugin,), "set": shared | own | setting})
            for setting in settings or [{}]
        ]
    return specs

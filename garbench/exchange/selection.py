"""Which results, and which of their pictures, a command passes on."""

from collections.abc import Iterable
from pathlib import Path

from garbench.errors import unknown
from garbench.results import Result

_PICTURES = ("samples", "axis", "neighbours")


def only(
    results: list[Result], dataset: str | None, attr: str | None, preset: str | None
) -> list[Result]:
    wanted = {"dataset": dataset and Path(dataset).name, "attr": attr, "preset": preset}
    for field, value in wanted.items():
        if value and results:
            if value not in (known := {getattr(result.board, field) for result in results}):
                raise unknown(f"recorded {field}", value, known)
            results = [result for result in results if getattr(result.board, field) == value]
    return results


def with_images(result: Result, images: str) -> Result:
    """`images` is all, generated or none."""
    if images == "all":
        return result
    # A row without its flags may be one that copies its training images.
    real = result.kind == "reference" or result.replays_data or result.problems
    if images == "none" or real or "memorised" in result.flags:
        return _without(result, _PICTURES)
    return _without(result, ["neighbours"])


def _without(result: Result, pictures: Iterable[str]) -> Result:
    portraits = [each.model_copy(update=dict.fromkeys(pictures)) for each in result.portraits]
    return result.model_copy(update={"portraits": portraits})

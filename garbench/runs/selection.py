"""Which results, and which of their pictures, a command passes on."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from garbench.reporting.boards.choosing import picked
from garbench.reporting.boards.leaderboard import make_leaderboards
from garbench.reporting.boards.rows import Row
from garbench.storage.results import Result

_PICTURES = ("samples", "axis", "neighbours")
Wanted = str | Path | Sequence[str] | None


def only(results: list[Result], dataset: Wanted, attr: Wanted, preset: Wanted) -> list[Result]:
    """In the order in which the attributes, and the datasets, were named."""
    for field, wanted in {"dataset": dataset, "attr": attr, "preset": preset}.items():
        if wanted and results:
            texts = [str(wanted)] if isinstance(wanted, str | Path) else wanted
            texts = [Path(text).name for text in texts] if field == "dataset" else texts
            known = {getattr(result.board, field) for result in results}
            values = picked(f"recorded {field}", texts, known)
            results = [r for value in values for r in results if getattr(r.board, field) == value]
    return results


def fullest(results: Iterable[Result]) -> list[Result]:
    """Of the records of one job on one board, that with the most metrics; of equals, the first.

    Records are never blended: two machines give one job slightly different weights.
    """
    kept: dict[object, Result] = {}
    for result in results:
        if result.subject not in kept or _measured(result) > _measured(kept[result.subject]):
            kept[result.subject] = result
    return list(kept.values())


def on_boards(results: list[Result], images: str) -> list[Result]:
    """The results that boards show, with the pictures of each row's first seed alone.

    `images` is all, generated or none.
    """
    lean = {
        id(result): _without(result, _withheld(row, images) if result is row.first else _PICTURES)
        for leaderboard in make_leaderboards(results)
        for row in leaderboard.rows
        for result in row.results
    }
    return [lean[id(result)] for result in results if id(result) in lean]


def _measured(result: Result) -> int:
    return -1 if result.error else sum(not m.error for m in result.measurements.values())


def _withheld(row: Row, images: str) -> Iterable[str]:
    if images == "all":
        return ()
    # An incomplete row may lack the very metric that finds copies.
    copies = row.first.replays_data or {"memorised", "incomplete"}.intersection(row.flags)
    real = copies or row.is_reference
    return _PICTURES if real or images == "none" else ["neighbours"]


def _without(result: Result, pictures: Iterable[str]) -> Result:
    previews = [each.model_copy(update=dict.fromkeys(pictures)) for each in result.previews]
    return result.model_copy(update={"previews": previews})

"""Which results, and which of their pictures, a command passes on."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from garbench.core.paths import without_folders
from garbench.reporting.boards.choosing import picked
from garbench.reporting.boards.leaderboard import make_leaderboards
from garbench.storage.private import shareable
from garbench.storage.results import Result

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

    `images` is all, generated or none. No result keeps the name of a folder on this machine.
    """
    lean = {
        id(result): shareable(result, images if result is row.first else "none", row.results)
        for leaderboard in make_leaderboards(results)
        for row in leaderboard.rows
        for result in row.results
    }
    shown = (lean[id(result)] for result in results if id(result) in lean)
    return [without_folders(result, kept=("previews",)) for result in shown]


def _measured(result: Result) -> int:
    return -1 if result.error else sum(not m.error for m in result.measurements.values())

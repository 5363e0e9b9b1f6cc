"""Which pictures may leave the workspace, in a report, an export, a submission or to a server.

`all` lets real ones through, `generated` only samples that were checked for copies, `none` none.
"""

import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import TypeVar

from garbench.core.errors import unknown
from garbench.storage import record
from garbench.storage.results import Result, Thumbnails
from garbench.storage.workspace import Workspace

T = TypeVar("T")
SETTING, LEVELS = "GARBENCH_IMAGES", ("none", "generated", "all")
CHANCE_COPIES = 0.01  # the `copy_rate` that real images stay under if nothing trained on them
# Any method may keep training images, or their codes, among its weights, in any form.
_JOB_FILES = ("*.safetensors", "*samples*.png")


def allowed_images() -> str:
    if (images := os.environ.get(SETTING) or "generated") not in LEVELS:
        raise unknown(SETTING, images, LEVELS)
    return images


def may_show_samples(seeds: Iterable[Result], images: str) -> bool:
    """One seed that copies its data casts doubt on the others of its row."""
    return images == "all" or (images == "generated" and not any(map(_may_be_real, seeds)))


def seeds_of(result: Result, workspace: Workspace, more: Iterable[Result] = ()) -> list[Result]:
    """Itself, and the results of its row that are in the record or among `more`."""
    at_hand = [result, *more, *record.shown(record.entries(workspace, result.board.key))]
    return [each for each in at_hand if each.row_key == result.row_key]


def shareable(result: Result, images: str, row: Iterable[Result] = ()) -> Result:
    """Without the pictures that must stay. `row` holds its other seeds."""
    if images == "all":
        return result
    shown = ("samples", "axis") if may_show_samples([result, *row], images) else ()
    kept_back: dict[str, object] = dict.fromkeys(["neighbours", "samples", "axis"])
    kept_back |= {} if shown else {"prompts": []}
    previews = [
        each.model_copy(update=kept_back | {name: _cleared(getattr(each, name)) for name in shown})
        for each in result.previews
    ]
    return result.model_copy(update={"previews": previews})


def shareable_files(files: Mapping[str, T], images: str) -> dict[str, T]:
    """Without weights and grids, which nothing checks."""
    private = () if images == "all" else _JOB_FILES
    return {k: file for k, file in files.items() if not any(fnmatchcase(k, p) for p in private)}


def _cleared(sheet: Thumbnails | None) -> Thumbnails | None:
    """Among many copies, the others are likely to be copies that were missed."""
    if sheet is None or sheet.copies is None or 2 * len(sheet.copies) > sheet.count:
        return None
    if not sheet.copies:
        return sheet
    from garbench.storage.thumbnails import without_copies  # imports torch

    return without_copies(sheet)


def _may_be_real(result: Result) -> bool:
    # The flag is raised only for many copies, and a grid shows a few as well.
    copies = "memorised" in result.flags or result.values.get("copy_rate", 0) > CHANCE_COPIES
    # The metric that failed may be the very one that finds copies.
    unchecked = result.error is None and bool(result.problems)
    return result.kind == "reference" or result.replays_data or copies or unchecked

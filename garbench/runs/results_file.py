"""Exported results: one JSON file, with a line for each board and each result."""

import json
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from garbench.core.errors import InputError, printable
from garbench.runs.selection import on_boards
from garbench.storage.files import importing
from garbench.storage.formats import EXPORTED_RESULTS
from garbench.storage.results import CURVE, Board, Result
from garbench.storage.thumbnails import unpack
from garbench.storage.workspace import ANY_KEY

_KIND = "results"


class _Export(BaseModel):
    boards: list[Board]
    results: list[dict[str, Any]]


def export_text(results: list[Result], images: str) -> str:
    """It stays small by leaving out loss curves, and the pictures of all but a row's first seed."""
    results = on_boards(results, images)

    def record(result: Result) -> dict[str, Any]:
        curves = [point for point in result.shown_history() if point.name.startswith(CURVE)]
        line = result.model_dump(mode="json")
        own = {"rankers": line["board"]["rankers"]} if result.board.votes else {}  # of its draw
        return line | own | {"board": result.board.key, "history": curves}

    def lines(records: Sequence[object]) -> str:
        return ",\n".join(json.dumps(each, separators=(",", ":")) for each in records)

    boards = lines([*{r.board.key: r.board.model_dump(mode="json") for r in results}.values()])
    records = lines([record(result) for result in results])
    head = f'"format":{EXPORTED_RESULTS.number},"garbench":"{_KIND}"'
    return f'{{{head},\n"boards":[\n{boards}\n],\n"results":[\n{records}\n]}}\n'


def read_export(path: Path) -> list[Result]:
    try:
        with importing(path):
            content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    ours = isinstance(content, dict) and content.get("garbench") == _KIND
    if not ours or type(content.get("format")) is not int:
        raise InputError(f"{path} is not a file of results from `garbench export`.")
    EXPORTED_RESULTS.refuse_later(content["format"], path)
    place = str(path)
    try:
        export = _Export(**content)
        boards, results = {board.key: board for board in export.boards}, []
        for number, record in enumerate(export.results, 1):
            place = f"{path}, result {number}"
            if (board := boards.get(str(record.get("board")))) is None:
                raise ValueError("its board is not in the file")
            if "rankers" in record:
                board = Board(**dict(board) | {"rankers": record["rankers"]})
            results.append(_checked(Result(**record | {"board": board})))
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))
        raise InputError(f"{place}: bad {field}: {problem['msg']}.") from None
    except ValueError as error:
        raise InputError(f"{place}: {error}.") from None
    return results


def _checked(result: Result) -> Result:
    """What the types cannot say."""
    for key in (result.key, result.board.key):
        if not fnmatchcase(key, ANY_KEY):
            raise ValueError(f"{key!r} is not a key")
    try:
        text = json.dumps(result.model_dump(), allow_nan=False, ensure_ascii=False)
    except ValueError:
        raise ValueError("one of its numbers is not finite") from None
    if text != printable(text):
        raise ValueError("some of its text is not Unicode")
    classes = result.board.classes or 0
    shares = {name for name in result.values if re.fullmatch(r"share/\d+", name)}
    if shares and (len(shares) != classes or shares != {f"share/{k}" for k in range(classes)}):
        raise ValueError(f"its {len(shares)} shares are not one for each of {classes} classes")
    needed = {"hardware": str, "device": str, "threads": int}
    if result.provenance and any(type(result.provenance.get(k)) is not needed[k] for k in needed):
        raise ValueError("its provenance lacks the hardware, the device or the threads")
    for preview in result.previews:
        if len({len(scores) for scores in preview.scores.values()} - {0}) != 1:
            raise ValueError("its scores are missing or of unequal lengths")
        for pictures in filter(None, (preview.samples, preview.axis, preview.neighbours)):
            unpack(pictures)
    return result

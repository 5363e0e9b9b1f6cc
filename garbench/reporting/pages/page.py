"""The report as one HTML file that asks for nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from itertools import groupby
from typing import Any

import jinja2
from markupsafe import Markup

from garbench.reporting.boards.leaderboard import Row
from garbench.reporting.figures.canvas import Picture
from garbench.reporting.pages.chapter import Chapter

_ASSETS = files("garbench.reporting.pages") / "assets"


def page(chapters: Sequence[Chapter]) -> str:
    template, style, script = (
        (_ASSETS / name).read_text("utf-8") for name in ("page.html", "page.css", "sort.js")
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(template).render(
        chapters=chapters,
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        row_groups=_row_groups,
        data_url=_data_url,
    )


def _row_groups(chapter: Chapter) -> list[tuple[str, list[list[tuple[str, Any]]]]]:
    """Sound, flagged and reference rows apart, each cell with the number that it sorts by."""
    leaderboard, cells = chapter.leaderboard, chapter.tables[0][1]

    def line(row: Row, texts: Sequence[str]) -> list[tuple[str, Any]]:
        means = [row.metrics[m].mean if m in row.metrics else None for m in leaderboard.columns]
        others = {"seeds": len(row.seeds), "trials": row.first.trials, "time": row.seconds}
        numbers = [None, *means, *map(others.get, cells.columns[1 + len(means) :])]
        return list(zip(texts, numbers, strict=True))

    def kind(row: Row) -> str:
        return "reference" if row.first.kind == "reference" else "flagged" if row.flags else "sound"

    rows = zip(leaderboard.rows, cells.itertuples(index=False), strict=True)
    groups = groupby(rows, lambda pair: kind(pair[0]))
    return [(name, [line(row, texts) for row, texts in group]) for name, group in groups]


def _data_url(picture: Picture) -> str:
    kind = "jpeg" if picture.file.endswith(".jpg") else "png"
    return f"data:image/{kind};base64,{base64.b64encode(picture.content).decode()}"

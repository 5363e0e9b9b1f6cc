"""The report as one HTML file that asks for nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

import jinja2
from markupsafe import Markup

from garbench.reporting.boards.cells import brief_table, heading
from garbench.reporting.boards.glossary import meaning, method_words
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.numbers import rank_text
from garbench.reporting.boards.rows import Row
from garbench.reporting.figures.canvas import Picture
from garbench.reporting.pages.chapter import Chapter
from garbench.reporting.pages.opening import highlights, task_in_words, terms_in_words
from garbench.reporting.pages.overview import Overview, last_rank
from garbench.storage.thumbnails import spaced

_ASSETS = files("garbench.reporting.pages") / "assets"
_MEANINGS = {
    "rank": "Among unflagged rows: every place that the seeds cannot rule out.",
    "method": "With the options that set it apart.",
    "flags": "Checks that it failed, such as for quality, collapse or copying.",
    "time": "Of training, for one seed.",
    "needs": "Pairs, the proxy's scores, or its gradients.",
    "queries": "Images that the proxy scored for it.",
    "seeds": "How often it was trained.",
    "trials": "Of tuning, on the validator.",
    "notes": "Its flags, and where its settings differ from the other rows'.",
}


def page(chapters: Sequence[Chapter], alone: bool = False) -> str:
    """A board that stands `alone` gets no introduction."""
    template, style, script = (
        (_ASSETS / name).read_text("utf-8") for name in ("page.html", "page.css", "page.js")
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    leaderboards = [chapter.leaderboard for chapter in chapters]
    return environment.from_string(template).render(
        chapters=chapters,
        alone=alone,
        highlights=highlights,
        terms_in_words=terms_in_words,
        task_in_words=task_in_words,
        method_words=method_words,
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        overview=Overview.of(leaderboards),
        slugs={chapter.leaderboard.board.key: chapter.slug for chapter in chapters},
        brief_table=brief_table,
        rank_text=rank_text,
        last_rank=last_rank,
        meanings=_meanings,
        sort_values=_sort_values,
        data_url=_data_url,
        spaced=spaced,
    )


def _meanings(leaderboard: Leaderboard) -> dict[str, str]:
    """By heading."""
    return _MEANINGS | {
        heading(leaderboard, m): meaning(leaderboard, m) for m in leaderboard.columns
    }


def _sort_values(leaderboard: Leaderboard, row: Row) -> dict[str, float | None]:
    """By heading. Other columns are sorted as text."""
    metrics = leaderboard.columns.keys() & row.metrics.keys()
    return {
        "rank": row.rank,
        "time": row.seconds,
        "queries": row.queries,
        "seeds": len(row.seeds),
        "trials": row.first.trials,
        **{heading(leaderboard, metric): row.metrics[metric].mean for metric in metrics},
    }


def _data_url(picture: Picture) -> str:
    kind = "jpeg" if picture.file.endswith(".jpg") else "png"
    return f"data:image/{kind};base64,{base64.b64encode(picture.content).decode()}"

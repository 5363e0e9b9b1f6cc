"""The files of a report."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from garbench.core.errors import InputError
from garbench.reporting.boards.choosing import weight
from garbench.reporting.boards.formats import document
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.paper import Wording, paper_table
from garbench.reporting.pages.chapter import Chapter
from garbench.reporting.pages.page import page
from garbench.storage.files import within, write_bytes

_SIGNATURE = b"<title>garbench report</title>"
_FIGURE = re.compile(rb'<img data-file="(figures/[a-z0-9-]+\.(?:png|jpg))"')


def in_order(leaderboards: Sequence[Leaderboard]) -> list[Leaderboard]:
    """The main board first, and then by task, each with its main board first."""

    def claim(each: Leaderboard) -> tuple[object, ...]:
        return bool(each.parts), bool(each.results), weight(each)

    by_weight = sorted(sorted(leaderboards, key=lambda each: each.name), key=claim, reverse=True)
    return by_weight[:1] + sorted(by_weight[1:], key=lambda e: (e.board.dataset, e.board.attr))


def report_files(chapters: Sequence[Chapter]) -> dict[str, bytes]:
    """By their paths within the report's folder."""
    tables = [table for chapter in chapters for table in chapter.tables]
    floats = (paper_table([c.leaderboard], Wording(label=f"tab:{c.slug}")) for c in chapters)
    texts = {
        "index.html": page(chapters),
        "tables.md": document(tables, "md"),
        # LaTeX holds back only so many floats, so each is set before the next begins.
        "tables.tex": "\n\\clearpage\n\n".join(floats),
    }
    figures = {c.path_of(f): f.content for c in chapters for f in c.figures}
    return {name: f"{text}\n".encode() for name, text in texts.items()} | figures


def check_room(folder: Path) -> None:
    """An earlier report is replaced, and nothing else."""
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / "figures").is_file():
        raise InputError(f"{folder / 'figures'} must be a folder. Choose another --out.")
    within(folder, "figures")
    index = folder / "index.html"
    if not (index.exists() and _SIGNATURE in index.read_bytes()):
        for path in (index, folder / "tables.md", folder / "tables.tex"):
            if path.exists():
                raise InputError(f"{path} is not from a garbench report. Choose another --out.")


def write_report(folder: Path, files: Mapping[str, bytes]) -> None:
    """An earlier report stays whole until all of this one is on the disk."""
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        for name, content in files.items():
            write_bytes(Path(scratch, name), content)
        # An earlier report's figures may show the real images that this one is to leave out.
        if (index := folder / "index.html").exists():
            for figure in _FIGURE.findall(index.read_bytes()):
                for name in (figure, figure[:-3] + b"pdf"):
                    within(folder, name.decode()).unlink(missing_ok=True)
        for name in files:
            (path := within(folder, name)).parent.mkdir(exist_ok=True)
            Path(scratch, name).replace(path)

"""Writes the parts of the manual that come from the code and the published rows.

    python docs/generate.py

Each lies between a comment that names its source and `<!-- end -->`. The source is `options`, a
`garbench leaderboard` command, or a file in reports/sweeps/, whose figures are drawn beside it.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from garbench.reporting.boards.formats import markdown
from garbench.reporting.boards.leaderboard import Leaderboard, make_leaderboards
from garbench.reporting.boards.names import PUBLISHED
from garbench.reporting.boards.sweeps import equal_drift_table
from garbench.reporting.figures import drift, figures
from garbench.runs.published import published_results
from garbench.runs.results_file import read_export
from garbench.storage.thumbnails import unpack

ROOT = Path(__file__).resolve().parents[1]
PAGES = ("README.md", "docs/options.md", "docs/published.md")
PART = re.compile(r"<!-- (options|garbench [^\n]*|reports/\S*) -->\n.*?<!-- end -->", re.DOTALL)


def printed(command: str) -> str:
    """With no workspace, whose rows would join the published ones."""
    with tempfile.TemporaryDirectory() as empty:
        words = [sys.executable, "-m", *shlex.split(command)]
        variables = os.environ | {"GARBENCH_WORKSPACE": "", "MLFLOW_TRACKING_URI": ""}
        return subprocess.check_output(words, cwd=empty, env=variables, encoding="utf-8")


def boards(command: str) -> str:
    """Those that have a method's row. Every row here is a published one, so none says so."""
    each = re.split(r"(?m)^(?=### )", printed(command))
    text = "".join(board for board in each if PUBLISHED in board)
    return re.sub(f"- {PUBLISHED}.*\n|{PUBLISHED}", "", text).strip()


def swept(file: Path) -> Leaderboard:
    (leaderboard,) = make_leaderboards(read_export(file))
    return leaderboard


def at_equal_drift(file: str) -> str:
    _, table, _ = equal_drift_table(swept(ROOT / file))
    return markdown(table)


def options() -> str:
    listed = json.loads(printed("garbench list --format json"))
    built_in = [plugin for plugin in listed if plugin["package"].startswith("garbench ")]
    kinds = groupby(built_in, lambda plugin: plugin["kind"])
    return "\n\n".join(_kind(kind, list(plugins)) for kind, plugins in kinds)


def _kind(kind: str, plugins: list[dict[str, Any]]) -> str:
    """An option that several plugins have alike stands once, under all their names."""
    owners: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for plugin in plugins:
        for name, facts in plugin["options"].items():
            row = name, json.dumps(facts["default"]), facts["search"], facts["help"]
            owners[row].append(plugin["name"])
    tables: dict[tuple[str, ...], list[tuple[str, ...]]] = defaultdict(list)
    for row, names in owners.items():
        tables[tuple(names)].append(row)
    summaries = pd.DataFrame(plugins)[["name", "version", "summary"]].fillna("")
    parts = [f"## {kind.capitalize()}", markdown(summaries)]
    for names in sorted(tables, key=lambda names: (-len(names), names)):
        table = pd.DataFrame(tables[names], columns=["option", "default", "search", "meaning"])
        parts.append(markdown(table.loc[:, table.ne("").any()], ", ".join(names)))
    return "\n\n".join(parts).replace("\\`", "`")  # docstrings quote code as Markdown does


def current(page: str) -> str:
    def filled(part: re.Match[str]) -> str:
        source = part[1]
        write = at_equal_drift if source.startswith("reports/") else boards
        text = options() if source == "options" else write(source)
        return f"<!-- {source} -->\n{text}\n<!-- end -->"

    return PART.sub(filled, (ROOT / page).read_text("utf-8"))


def before_and_after(count: int = 12, side: int = 64) -> Image.Image:
    """The first samples of the first official seed on open shoes, so none is picked."""
    captions = {"base": "The pretrained base", "flow-dpo": "Aligned to prefer open shoes"}
    previews = {
        result.method: result.previews[0]
        for result in published_results()
        if result.board.base and result.board.attr == "open" and result.seed == 11
    }
    line, font = side // 2, ImageFont.load_default(side // 4)
    picture = Image.new("RGB", (count * side, len(captions) * (line + side)), "white")
    for row, (method, caption) in enumerate(captions.items()):
        top = row * (line + side)
        ImageDraw.Draw(picture).text((4, top + line // 4), f"{caption} ({method})", "black", font)
        for column, sample in enumerate(unpack(previews[method].samples)[:count]):
            enlarged = sample.resize((side, side), Image.Resampling.BICUBIC)
            picture.paste(enlarged, (column * side, top + line))
    return picture


if __name__ == "__main__":
    for page in PAGES:
        (ROOT / page).write_text(current(page), "utf-8")
    before_and_after().save(ROOT / "docs" / "aligned.png", optimize=True)
    for file in ROOT.glob("reports/sweeps/*.json"):
        for picture in figures(swept(file), painters=[drift.against_drift, drift.fooling]):
            file.with_name(f"{file.stem}-{picture.file}").write_bytes(picture.content)

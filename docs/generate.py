"""Writes the reports, and the parts of the manual that come from the code and the published rows.

    python docs/generate.py

Each part lies between a comment that names its source and `<!-- end -->`. The source is `options`,
a `garbench leaderboard` command, or an export in reports/, whose figures are drawn beside it.
"""

import json
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

from garbench.reporting.boards.formats import markdown
from garbench.reporting.boards.leaderboard import Leaderboard, make_leaderboards
from garbench.reporting.boards.names import PUBLISHED
from garbench.reporting.boards.numbers import mean_and_margin
from garbench.reporting.boards.rows import Row
from garbench.reporting.boards.sweeps import equal_drift_table
from garbench.reporting.figures import drift, figures
from garbench.reporting.figures.canvas import COLOURS, MARKERS, Drawing, pictures
from garbench.runs.published import published_results
from garbench.runs.results_file import read_export
from garbench.storage.rules import AT_BUDGET
from garbench.storage.thumbnails import unpack

ROOT = Path(__file__).resolve().parents[1]
PAGES = ("README.md", "docs/options.md", "docs/votes.md", "reports/sweeps/README.md")
VOTES = "reports/votes.json"
PART = re.compile(r"<!-- (options|garbench [^\n]*|reports/\S*) -->\n.*?<!-- end -->", re.DOTALL)


def printed(command: str) -> str:
    """With no workspace, whose rows would join the published ones."""
    with tempfile.TemporaryDirectory() as empty:
        words = [sys.executable, "-m", *shlex.split(command)]
        variables = os.environ | {"GARBENCH_WORKSPACE": "", "MLFLOW_TRACKING_URI": ""}
        return subprocess.check_output(words, cwd=empty, env=variables, encoding="utf-8")


def board(command: str) -> str:
    """Its table alone, without the real pictures' rows. All are published, so none says so."""
    lines = printed(command).replace(PUBLISHED, "").splitlines()
    return "\n".join(line for line in lines if re.match(r"\|(?! +\| real)", line))


def write_report(folder: Path, exports: Iterable[Path] = ()) -> None:
    """Without the files of its figures, which the page holds."""
    shown = ["--images", "all"]  # these are published already
    with tempfile.TemporaryDirectory() as out:
        printed(shlex.join(["garbench", "report", "--out", out, *map(str, exports), *shown]))
        shutil.copytree(out, folder, ignore=shutil.ignore_patterns("figures"), dirs_exist_ok=True)


def by_votes() -> dict[str, dict[int | None, Row]]:
    """Each method's row at each number of votes, with `None` for all of them last."""
    found: dict[str, dict[int | None, Row]] = defaultdict(dict)
    leaderboards = make_leaderboards(read_export(ROOT / VOTES))
    for leaderboard in sorted(leaderboards, key=lambda each: each.board.votes or math.inf):
        for row in (row for row in leaderboard.rows if row.seeds):
            found[row.first.method][leaderboard.board.votes] = row
    return dict(sorted(found.items()))


def votes_table() -> str:
    def cell(row: Row) -> str:
        return f"{' ± '.join(mean_and_margin(row, AT_BUDGET, 2))} ({row.metrics['kl'].mean:.1f})"

    lines = [
        {"votes": method} | {str(votes or "all"): cell(row) for votes, row in rows.items()}
        for method, rows in by_votes().items()
    ]
    return markdown(pd.DataFrame(lines))


def votes_figure() -> Iterator[Drawing]:
    axes = (figure := Figure((6.4, 3.8))).subplots()
    for index, (method, rows) in enumerate(by_votes().items()):
        means, _, highs = np.array([row.metrics[AT_BUDGET] for row in rows.values()]).T
        places = np.arange(len(rows)) + (index - 2) / 20  # side by side, so that no bar hides one
        look = {"color": COLOURS[index], "marker": MARKERS[index], "elinewidth": 0.7}
        axes.errorbar(places, means, highs - means, label=method, **look)
        axes.set_xticks(range(len(rows)), [f"{votes:,}" if votes else "all" for votes in rows])
    axes.set(xlabel="votes", ylabel="win rate at 2 nats, with 95% intervals", ylim=(0.45, 0.95))
    figure.legend(loc="outside upper center", ncols=5)
    yield Drawing(figure, "votes.png")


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
        write = at_equal_drift if source.startswith("reports/") else board
        named = {"options": options, VOTES: votes_table}
        text = named[source]() if source in named else write(source)
        return f"<!-- {source} -->\n{text}\n<!-- end -->"

    return PART.sub(filled, (ROOT / page).read_text("utf-8"))


def before_and_after(count: int = 12, side: int = 64) -> Image.Image:
    """The first samples of the first official seed on open shoes, so none is picked."""
    captions = {"base": "The pretrained base", "gp-tilt": "After 100 votes for open shoes"}
    previews = {
        result.method: result.previews[0]
        for result in published_results()
        if result.board.votes and result.board.attr == "open" and result.seed == 11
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
    for picture in pictures(votes_figure()):
        (ROOT / "reports" / picture.file).write_bytes(picture.content)
    write_report(ROOT / "reports")
    write_report(ROOT / "reports" / "replication", sorted(ROOT.glob("reports/results/*.json")))
    for file in ROOT.glob("reports/sweeps/*.json"):
        for picture in figures(swept(file), painters=[drift.against_drift, drift.fooling]):
            file.with_name(f"{file.stem}-{picture.file}").write_bytes(picture.content)

"""Tables as text. Whatever a user named stays plain text in each format."""

import json
import re
from collections.abc import Sequence

import pandas as pd

from garbench.reporting.boards.cells import Table, frame, one_line, tables
from garbench.reporting.boards.latex import latex
from garbench.reporting.boards.leaderboard import Leaderboard


def render(leaderboards: Sequence[Leaderboard], form: str) -> str:
    """`form` is json, csv, md or latex."""
    if form == "json":
        return json.dumps([row.as_json() for each in leaderboards for row in each.rows], indent=2)
    if form == "csv":
        return csv(frame(leaderboards))
    return document([tables(each) for each in leaderboards], form)


def document(boards: Sequence[Sequence[Table]], form: str) -> str:
    """Each board's tables in md or latex."""
    # LaTeX holds back only so many floats, so each board's are set before the next begins.
    write, between = {"md": (markdown, "\n\n"), "latex": (latex, "\n\n\\clearpage\n")}[form]
    return between.join(
        "\n\n".join(write(table, title, notes) for title, table, notes in board) for board in boards
    )


def csv(table: pd.DataFrame) -> str:
    def cell(value: object) -> object:
        if isinstance(value, list):
            value = " ".join(map(str, value))
        elif isinstance(value, dict):
            value = json.dumps(value)
        # A spreadsheet would run such text as a formula.
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value

    return (
        table.map(cell).rename(columns=cell).to_csv(index=False, lineterminator="\n").rstrip("\n")
    )


def markdown(table: pd.DataFrame, title: str = "", notes: Sequence[str] = ()) -> str:
    def escape(text: object) -> str:
        # An underscore between letters, as in win_rate, is no markup.
        marks = r"[\\`*\[\]<>|&~#$!]|(?<![^\W_])_|_(?![^\W_])"
        return re.sub(marks, r"\\\g<0>", one_line(text))

    def line(values: Sequence[object]) -> str:
        return f"| {' | '.join(map(escape, values))} |"

    body = [line(list(table.columns)), "|" + "---|" * len(table.columns)]
    body += [line(row) for row in table.itertuples(index=False)]
    heading = f"### {escape(title)}" if title else ""
    blocks = [heading, "\n".join(body), "\n".join(f"- {escape(note)}" for note in notes)]
    return "\n\n".join(filter(None, blocks))

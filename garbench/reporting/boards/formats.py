"""Tables as text. Whatever a user named stays plain text in each format."""

import json
import re
from collections.abc import Sequence

import pandas as pd

from garbench.reporting.boards.cells import Table, all_tables, one_line
from garbench.reporting.boards.latex import latex
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.paper import paper_table
from garbench.reporting.boards.records import frame, records


def render(leaderboards: Sequence[Leaderboard], form: str) -> str:
    """`form` is json, csv, md or latex."""
    if form == "json":
        return json.dumps(records(leaderboards), indent=2)
    if form == "csv":
        return csv(frame(leaderboards))
    if form == "latex":
        return paper_table(leaderboards)
    return document([table for each in leaderboards for table in all_tables(each)], form)


def document(tables: Sequence[Table], form: str) -> str:
    """`form` is md or latex."""
    write = {"md": markdown, "latex": latex}[form]
    return "\n\n".join(write(table, title, notes) for title, table, notes in tables)


def no_formula(text: str) -> str:
    """So that a spreadsheet shows it, and does not run it."""
    return f"'{text}" if re.match(r"\s*[=+\-@]", text) else text


def csv(table: pd.DataFrame) -> str:
    def cell(value: object) -> object:
        if isinstance(value, list) and not any(isinstance(item, dict) for item in value):
            value = " ".join(map(str, value))
        elif isinstance(value, dict | list):
            value = json.dumps(value)
        return no_formula(value) if isinstance(value, str) else value

    return (
        table.map(cell).rename(columns=cell).to_csv(index=False, lineterminator="\n").rstrip("\n")
    )


def markdown(table: pd.DataFrame, title: str = "", notes: Sequence[str] = ()) -> str:
    def line(values: Sequence[object]) -> str:
        return f"| {' | '.join(map(as_markdown, values))} |"

    body = [line(list(table.columns)), "|" + "---|" * len(table.columns)]
    body += [line(row) for row in table.itertuples(index=False)]
    heading = f"### {as_markdown(title)}" if title else ""
    blocks = [heading, "\n".join(body), "\n".join(f"- {as_markdown(note)}" for note in notes)]
    return "\n\n".join(filter(None, blocks))


def as_markdown(text: object) -> str:
    # An underscore between letters, as in win_rate, is no markup.
    marks = r"[\\`*\[\]<>|&~#$!]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(marks, r"\\\g<0>", one_line(text))

"""Tables as text. Whatever a user named stays plain text in each format."""

import json
import re
from collections.abc import Sequence

import pandas as pd

from garbench.board.cells import frame, tables
from garbench.board.leaderboard import Leaderboard

_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: "{" + char + "}" for char in "[]*"},  # would be read as arguments of a preceding \\
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "–": "--",
}


def render(leaderboards: Sequence[Leaderboard], form: str) -> str:
    """`form` is json, csv, md or latex."""
    if form == "json":
        return json.dumps([row.as_json() for each in leaderboards for row in each.rows], indent=2)
    if form == "csv":
        return csv(frame(leaderboards))
    write = {"md": markdown, "latex": latex}[form]
    return "\n\n".join(
        write(table, title, notes) for each in leaderboards for title, table, notes in tables(each)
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
        return re.sub(marks, r"\\\g<0>", _one_line(text))

    def line(values: Sequence[object]) -> str:
        return f"| {' | '.join(map(escape, values))} |"

    body = [line(list(table.columns)), "|" + "---|" * len(table.columns)]
    body += [line(row) for row in table.itertuples(index=False)]
    heading = f"### {escape(title)}" if title else ""
    blocks = [heading, "\n".join(body), "\n".join(f"- {escape(note)}" for note in notes)]
    return "\n\n".join(filter(None, blocks))


def latex(table: pd.DataFrame, title: str = "", notes: Sequence[str] = ()) -> str:
    """Needs the booktabs package."""

    def escape(text: object) -> str:
        return "".join(_LATEX.get(char, char) for char in _one_line(text))

    def line(values: Sequence[object]) -> str:
        return " & ".join(map(escape, values)) + r" \\"

    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{escape(' '.join([f'{title}.', *notes]))}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}",
            r"\toprule",
            line(list(table.columns)),
            r"\midrule",
            *(line(row) for row in table.itertuples(index=False)),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _one_line(text: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", str(text))

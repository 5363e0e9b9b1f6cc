"""Tables for LaTeX, with the booktabs package, that fit the text of an `article`."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from garbench.reporting.boards.blocks import blocks
from garbench.reporting.boards.cells import one_line
from garbench.reporting.boards.numbers import MISSING

_ESCAPES = {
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
    "†": r"\dag{}",
    "–": "--",
    "−": "$-$",
    "‡": r"$^\ddagger$",
    "°": r"$^\circ$",
    "≥": r"$\geq$",
    "…": r"\dots{}",
}
# In points, at \footnotesize.
CHARACTER, _GAP, _TEXT = 4.3, 8, 345
_WIDEST, _NARROWEST = 115, 75  # of a column that wraps
_MOST_LINES = 44  # that a page holds under a caption


class Column(NamedTuple):
    heading: str
    cells: Sequence[str | None]
    """In LaTeX, with `None` in a line that its task lacks."""
    widest: float
    task: str = ""
    """Stands over it, and over its neighbours that have the same."""

    @classmethod
    def of(cls, heading: str, texts: Sequence[object]) -> "Column":
        widest = CHARACTER * max((len(str(text)) + 1 for text in texts), default=0)
        return cls(heading, [*map(escape, texts)], widest)

    @property
    def width(self) -> float:
        return max(CHARACTER * len(self.heading), self.widest)


def latex(table: pd.DataFrame, title: str = "", notes: Sequence[str] = ()) -> str:
    columns = [Column.of(heading, list(table[heading])) for heading in table.columns]
    return floats(columns, " ".join([f"{title}.", *notes])) if columns else ""


def floats(columns: Sequence[Column], caption: str, label: str = "", rule: int = 0) -> str:
    """Columns that do not fit go below the others, and only a full page begins another float.

    The first column leads every part, and a rule stands over the line numbered `rule`.
    """
    pages: list[list[str]] = [[]]
    for tabular in _tabulars(columns, rule):
        if pages[-1] and "\n".join([*pages[-1], tabular]).count("\n") > _MOST_LINES:
            pages.append([])
        pages[-1].append(tabular)
    first = rf"\caption{{{escape(caption)}}}" + rf"\label{{{label}}}" * bool(label)
    later = rf"\caption{{Table~\ref{{{label}}}, continued.}}" if label else r"\caption{Continued.}"
    return "\n\n".join(_float(page, later if n else first) for n, page in enumerate(pages))


def _float(tabulars: Sequence[str], caption: str) -> str:
    style = rf"\footnotesize\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}\smallskip"
    body = "\\par\\medskip\n".join(tabulars)
    return "\n".join([r"\begin{table}[tbp]", r"\centering", caption, style, body, r"\end{table}"])


def _tabulars(columns: Sequence[Column], rule: int) -> Iterator[str]:
    names, *others = columns
    # Long names wrap sooner, if that spares a second tabular.
    spare = math.floor(_TEXT - _GAP - _width(others))
    most = min(spare, _WIDEST) if spare >= _NARROWEST else _WIDEST
    widths = {-1: min(names.width, most) + _GAP}
    # A task's columns stay together if they can.
    groups: list[list[Column]] = []
    for task, own in groupby(others, lambda column: column.task):
        fits = _width(together := list(own)) <= _TEXT - widths[-1]
        for group in [together] if fits else [[column] for column in together]:
            widths[len(groups)] = max(CHARACTER * len(task) + _GAP, _width(group))
            groups.append(group)
    for _, *indices in blocks(widths, _TEXT):
        shown = [column for index in indices for column in groups[index]]
        sides = _side(names, most) + "".join(_side(column, _WIDEST) for column in shown)
        lines = [*_head(names, shown), *_body(names, shown, rule), r"\bottomrule"]
        yield "\n".join([rf"\begin{{tabular}}{{{sides}}}", r"\toprule", *lines, r"\end{tabular}"])


def _head(names: Column, columns: Sequence[Column]) -> list[str]:
    cells, rules, start = [""], "", 2
    for task, own in groupby(columns, lambda column: column.task):
        count = len(list(own))
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{escape(task)}}}")
        rules += rf"\cmidrule(lr){{{start}-{start + count - 1}}}"
        start += count
    tasks = [_line(cells), rules] if any(column.task for column in columns) else []
    return [*tasks, _line([escape(column.heading) for column in (names, *columns)])]


def _body(names: Column, columns: Sequence[Column], rule: int) -> Iterator[str]:
    lines = enumerate(zip(*(column.cells for column in (names, *columns)), strict=True))
    present = (line for line in lines if set(line[1][1:]) != {None})
    for _, group in groupby(present, lambda line: line[0] < rule):
        yield r"\midrule"
        yield from (_line(cells) for _, cells in group)


def _width(columns: Sequence[Column]) -> float:
    return sum(min(column.width, _WIDEST) + _GAP for column in columns)


def _side(column: Column, most: int) -> str:
    return f"p{{{most}pt}}" if column.width > most else "l"


def _line(cells: Sequence[str | None]) -> str:
    return " & ".join(escape(MISSING) if cell is None else cell for cell in cells) + r" \\"


def escape(text: object) -> str:
    return "".join(_ESCAPES.get(char, char) for char in one_line(text))

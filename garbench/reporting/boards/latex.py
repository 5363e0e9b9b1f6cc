"""Tables for LaTeX, with the booktabs package, that fit the text of an `article`."""

from collections.abc import Sequence

import pandas as pd

from garbench.reporting.boards.blocks import blocks
from garbench.reporting.boards.cells import one_line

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
    "‡": r"$^\ddagger$",
    "°": r"$^\circ$",
    "≥": r"$\geq$",
    "…": r"\dots{}",
}
# In points, at \footnotesize.
TEXT, CHARACTER, GAP, WIDEST_COLUMN = 345, 4.3, 8, 115


def latex(table: pd.DataFrame, title: str = "", notes: Sequence[str] = ()) -> str:
    """Any table, as one float. Columns that do not fit go below the others."""
    if table.columns.empty:
        return ""
    widths = {c: CHARACTER * max(len(str(text)) for text in (c, *table[c])) for c in table.columns}
    tabulars = []
    for columns in blocks({c: min(w, WIDEST_COLUMN) + GAP for c, w in widths.items()}, TEXT):
        head, *body = (
            line([*map(escape, row)]) for row in (columns, *table[columns].itertuples(index=False))
        )
        sides = (aligned(widths[c], "r" if index else "l") for index, c in enumerate(columns))
        tabulars.append(tabular("".join(sides), [head, r"\midrule", *body]))
    return floated(tabulars, escape(" ".join([f"{title}.", *notes])))


def aligned(width: float, side: str, most: int = WIDEST_COLUMN) -> str:
    return f"p{{{most}pt}}" if width > most else side


def line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def tabular(alignment: str, lines: Sequence[str]) -> str:
    begin, end = rf"\begin{{tabular}}{{{alignment}}}", r"\end{tabular}"
    return "\n".join([begin, r"\toprule", *lines, r"\bottomrule", end])


def floated(tabulars: Sequence[str], caption: str, label: str = "") -> str:
    return "\n".join(
        [
            r"\begin{table}[tbp]",
            r"\centering",
            rf"\caption{{{caption}}}" + rf"\label{{{label}}}" * bool(label),
            rf"\footnotesize\setlength{{\tabcolsep}}{{{GAP // 2}pt}}\smallskip",
            "\\par\\medskip\n".join(tabulars),
            r"\end{table}",
        ]
    )


def escape(text: object) -> str:
    return "".join(_ESCAPES.get(char, char) for char in one_line(text))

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
}
# In points, at \footnotesize.
_TEXT, _CHARACTER, _GAP, _WIDEST_COLUMN = 345, 4.3, 8, 115


def latex(table: pd.DataFrame, title: str = "", notes: Sequence[str] = ()) -> str:
    """A float, or several if the table is wide."""
    if table.columns.empty:
        return ""
    widths = {
        column: _CHARACTER * max(len(str(text)) for text in (column, *table[column]))
        for column in table.columns
    }
    first, *others = blocks({c: min(w, _WIDEST_COLUMN) + _GAP for c, w in widths.items()}, _TEXT)
    parts = [(first, " ".join([f"{title}.", *notes]))]
    parts += [(columns, f"{title}, continued.") for columns in others]
    return "\n\n".join(
        _float(table[columns], caption, [widths[column] for column in columns])
        for columns, caption in parts
    )


def _float(table: pd.DataFrame, caption: str, widths: Sequence[float]) -> str:
    def line(values: Sequence[object]) -> str:
        return " & ".join(map(_escape, values)) + r" \\"

    alignment = "".join(
        f"p{{{_WIDEST_COLUMN}pt}}" if width > _WIDEST_COLUMN else "r" if index else "l"
        for index, width in enumerate(widths)
    )
    return "\n".join(
        [
            r"\begin{table}",
            rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}",
            rf"\caption{{{_escape(caption)}}}\smallskip",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            line(list(table.columns)),
            r"\midrule",
            *(line(row) for row in table.itertuples(index=False)),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _escape(text: object) -> str:
    return "".join(_ESCAPES.get(char, char) for char in one_line(text))

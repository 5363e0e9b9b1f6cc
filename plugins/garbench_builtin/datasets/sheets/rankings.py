"""Reading a ranking that is written in one cell."""

import ast

from garbench_builtin.datasets.sheets.numbers import MISSING

RANKING_SEPARATORS = (">", "|", ";", ",", "\n", " ")


def split_ranking(cell: str) -> list[list[str]]:
    """The names at each place of `a > b = c`, `a; b; c` or `["a", "b", "c"]`."""
    if cell.casefold() in MISSING:
        return []
    if cell.startswith("[") and cell.endswith("]"):
        try:
            items = ast.literal_eval(cell)
        except (SyntaxError, TypeError, ValueError):
            return split_ranking(cell[1:-1])
        places = [item if isinstance(item, list) else [item] for item in items]
        return [[str(name).strip() for name in place] for place in places]
    separator = ">" if " = " in cell else next((s for s in RANKING_SEPARATORS if s in cell), ">")
    parts = filter(str.strip, cell.split(separator))
    return [[name.strip() for name in part.split(" = ")] for part in parts]

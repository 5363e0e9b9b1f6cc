"""Values that stand for no answer, such as -1 among ratings of 1 to 5."""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain, pairwise

from garbench import InputError
from garbench_builtin.datasets.sheets.cells import least_number, split_option, split_ranking
from garbench_builtin.datasets.sheets.mapping import PAIRED, Shape
from garbench_builtin.datasets.sheets.table import Table, setting

USUAL_CODES = re.compile(r"0|-[15-8]|-?(?:9+[78]?|77+|88+)")


def without_unanswered(table: Table) -> Table:
    """Those of `dataset.unanswered` become a dash. Any other likely code stops the read."""
    cells, listed = table.cells.copy(), table.mapping.shape == Shape.LISTED
    for column in table.mapping.values:
        items = {c: [*chain(*split_ranking(c))] if listed else [c] for c in set(table[column])}
        counts = Counter(item for cell in table[column] for item in items[cell])
        values = {item: _value(item) for item in counts}
        codes = set(map(_value, split_option(table.options.unanswered, counts)))
        strays = [] if table.mapping.shape in PAIRED else _strays({*values.values()})
        if strays and codes.isdisjoint([*strays, ""]):
            found = {item: n for item, n in counts.items() if values[item] in strays}
            raise InputError(
                f"In {table.source}, the column {table.header[column]!r} holds values apart from "
                f"its scale: {', '.join(f'{item} in {n:,} cells' for item, n in found.items())}. "
                f"If they mean 'not rated', add {setting('unanswered', '|'.join(found))}. If "
                f"every value counts, add {setting('unanswered', '')} with nothing after it."
            )
        if codes:
            kept = {c: ["-" if values[i] in codes else i for i in items[c]] for c in items}
            cells[column] = [" > ".join(kept[cell]) for cell in table[column]]
    return replace(table, cells=cells)


def _value(cell: str) -> float | str:
    return cell.casefold() if (number := least_number(cell)) is None else number


def _strays(values: set[float | str]) -> list[float]:
    """The usual codes that lie two steps or more off the scale, or below one that has no minus."""
    numbers = sorted(value for value in values if not isinstance(value, str))
    scale = [number for number in numbers if not USUAL_CODES.fullmatch(f"{number:.12g}")]
    if len(scale) < 2:
        return []
    low, high, reach = scale[0], scale[-1], 2 * max(b - a for a, b in pairwise(scale))
    for code in sorted(numbers, key=lambda number: abs(number - scale[0])):
        if low - reach < code < high + reach and (code >= 0 or low < 0):
            low, high = min(low, code), max(high, code)
    return [number for number in numbers if not low <= number <= high]

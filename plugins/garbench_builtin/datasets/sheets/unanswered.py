"""Values that stand for no answer, such as -1 among ratings of 1 to 5."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import chain, pairwise

from garbench import InputError
from garbench_builtin.datasets.sheets.cells import least_number, split_list, split_option
from garbench_builtin.datasets.sheets.mapping import PAIRED, Shape
from garbench_builtin.datasets.sheets.table import Table, setting

USUAL_CODES = re.compile(r"[078]|-\d0*|-?(?:9+[678]?|66+|77+|88+)")


def without_unanswered(table: Table, attributes: list[str]) -> Table:
    """Those of `dataset.unanswered` become a dash. Any other likely code stops the read."""
    cells, listed = table.cells.copy(), table.mapping.shape == Shape.LISTED
    for column in table.mapping.values:
        items = {c: split_list(c) if listed else [c] for c in set(table[column])}
        values = {item: _value(item) for item in chain(*items.values())}
        given = split_option(table.options.unanswered, values)
        codes = set(map(_value, given))
        if table.mapping.shape not in PAIRED and given != [""]:
            answers = defaultdict[str, Counter[str]](Counter)  # each attribute has its own scale
            for attribute, cell in zip(attributes, table[column], strict=True):
                answers[attribute].update(i for i in items[cell] if values[i] not in codes)
            _refuse_strays(table, column, answers, given)
        if codes:
            kept = {c: ["-" if values[i] in codes else i for i in items[c]] for c in items}
            cells[column] = [" > ".join(kept[cell]) for cell in table[column]]
    return replace(table, cells=cells)


def _refuse_strays(
    table: Table, column: int, answers: dict[str, Counter[str]], given: list[str]
) -> None:
    for attribute, counts in answers.items():
        strays = _strays(sorted({n for n in map(least_number, counts) if n is not None}))
        if strays:
            found = [item for item in counts if least_number(item) in strays]
            scale = f"the scale of {attribute!r}" if len(answers) > 1 else "its scale"
            raise InputError(
                f"In {table.source}, the column {table.header[column]!r} holds values apart from "
                f"{scale}: {', '.join(f'{item} in {counts[item]:,} cells' for item in found)}. "
                "If they always mean 'not rated' in this column, add "
                f"{setting('unanswered', '|'.join(given + found))}. If any counts, blank the cells "
                f"that are not rated, and add {setting('unanswered', '')} with nothing after it."
            )


def _value(cell: str) -> float | str:
    return cell.casefold() if (number := least_number(cell)) is None else number


def _strays(numbers: list[float]) -> list[float]:
    """The usual codes that lie two steps or more off the scale, or below one that has no minus."""
    if len(numbers) < 2:
        return []
    plain = [number for number in numbers if not USUAL_CODES.fullmatch(f"{number:.12g}")]
    low, high = (plain[0], plain[-1]) if plain else (numbers[len(numbers) // 2],) * 2
    scale = [number for number in numbers if low <= number <= high]
    step = max((b - a for a, b in pairwise(scale)), default=abs(high) or 1)
    for code in sorted(numbers, key=lambda number: (number < 0, abs(number - scale[0]))):
        if code < 0 <= low and _two_sided(numbers, high):
            low = -high
        reach = max(2 * step, 1 if code else 0)  # 7 is no code beside a mean of 6.8
        if low - reach < code < high + reach and (code >= 0 or low < 0):
            low, high = min(low, code), max(high, code)
    return [number for number in numbers if not low <= number <= high]


def _two_sided(numbers: list[float], high: float) -> bool:
    """Whether nearly as many values lie below zero as above it, and go nearly as far."""
    below, above = sum(n < 0 for n in numbers), sum(0 < n <= high for n in numbers)
    return 3 * below > 2 * above and min(numbers) < -high / 2

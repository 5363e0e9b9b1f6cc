"""Numbers, with decimal points or decimal commas, and lists that are written in one cell."""

import ast
import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress

from garbench_builtin.datasets.sheets.names import CellError
from garbench_builtin.datasets.sheets.table import Table
from garbench_builtin.datasets.sheets.words import MISSING

TRUTH = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
SEPARATORS = (">", "|", ";", ",", "\n", " ")
MARKS = {"point": ".", "comma": ","}
# Typographic minus signs, and the full-width forms of ASCII.
LOOKALIKES = {ord("−"): ord("-"), ord("–"): ord("-")} | {c + 0xFEE0: c for c in range(33, 127)}


def read_numbers(table: Table, column: int) -> list[float]:
    """Each cell's value, or NaN where it has none."""
    cells = [cell for cell in set(table[column]) if cell.casefold() not in MISSING]
    decimal = table.options.decimal
    mark = MARKS[decimal] if decimal else _decimal_mark(cells, table.grid.delimiter)
    some_percent = any(cell.endswith("%") for cell in cells)

    def read(cell: str) -> float:
        if cell.casefold() in MISSING:
            return math.nan
        readings = _readings(cell)
        if not readings:
            raise CellError(f"{cell!r} is not a number. List non-answers in dataset.unanswered")
        if some_percent and not cell.endswith("%"):
            raise CellError(f"{cell!r} stands among percentages. Write all alike")
        if len(set(readings.values())) == 1:
            return readings.popitem()[1]
        if mark is None:
            raise CellError(
                f"{cell!r} could be {readings['.']:g} or {readings[',']:g}. Settle it with "
                "--set dataset.decimal=point or --set dataset.decimal=comma"
            )
        return readings[mark]

    return table.convert(column, read)


def plain_number(cell: str) -> float | None:
    """A cell's value if it is a number that can be read only one way."""
    values = set(_readings(cell).values())
    return values.pop() if len(values) == 1 else None


def least_number(cell: str) -> float | None:
    """Among shares and codes, 1.000 is one."""
    return min(_readings(cell).values(), key=abs, default=None)


def flag_number(cell: str) -> float | None:
    return TRUTH.get(cell.casefold(), least_number(cell))


def split_option(option: float | str | None, cells: Iterable[str]) -> list[str]:
    """The values of `a,b` or `a|b`, unless that is one value of these cells."""
    if option is None:
        return []
    if (text := str(option).strip()).casefold() in {"0,5", *map(str.casefold, cells)}:
        return [text]
    return [value.strip() for value in text.split("|" if "|" in text else ",")]


def split_ranking(cell: str) -> list[list[str]]:
    """The names at each place of `a > b = c`, `a; b; c` or `["a", "b", "c"]`."""
    if cell.casefold() in MISSING:
        return []
    if cell.startswith("[") and cell.endswith("]"):
        # Not numpy's ['a' 'b'], which Python would read as one name.
        for parse in (json.loads, ast.literal_eval) if not re.search(r"'\s+'", cell) else ():
            with suppress(SyntaxError, TypeError, ValueError):
                places = [item if isinstance(item, list) else [item] for item in parse(cell)]
                return [[str(name).strip() for name in place] for place in places]
        return [[name] for name in re.findall("'(.+?)'", cell)] or split_ranking(cell[1:-1])
    separator = ">" if " = " in cell else next((s for s in SEPARATORS if s in cell), ">")
    parts = filter(str.strip, cell.split(separator))
    return [[name.strip() for name in part.split(" = ")] for part in parts]


def split_list(cell: str) -> list[str]:
    return [name for place in split_ranking(cell) for name in place]


def _decimal_mark(cells: list[str], delimiter: str | None) -> str | None:
    """The mark by which to read a number such as 1,234, if the column shows it."""
    readings = [_readings(cell) for cell in cells]
    shown = {mark for reading in readings if len(reading) == 1 for mark in reading}
    used = {mark for cell in cells for mark in ".," if mark in cell}
    if delimiter is None and "." in used:
        shown.add(".")  # A workbook's or JSON's true numbers arrive with a point.
    if shown:
        return shown.pop() if len(shown) == 1 else None
    if len(used) != 1:
        return None
    mark = used.pop()
    # Where every number has the mark, both readings put the images in the same order.
    usual = "," if delimiter == ";" else "."
    return mark if mark == usual or all(mark in cell for cell in cells) else None


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"\d*|[1-9]\d{{0,2}}(?:[{thousands}\s'\u2019]\d{{3}})+(?!e)"
    return re.compile(rf"([+-]?)({whole})(?:[{decimal}](\d*))?(e[+-]?\d+)?\s*(%?)", re.IGNORECASE)


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that fits it."""
    text = cell.translate(LOOKALIKES).removeprefix("'")
    readings = {}
    for mark, pattern in PATTERNS.items():
        if (match := pattern.fullmatch(text)) and (match[2] or match[3]):
            sign, whole, fraction, exponent, percent = match.groups("")
            digits = "".join(filter(str.isdigit, whole))
            value = float(f"{sign}{digits}.{fraction}{exponent}") / (100 if percent else 1)
            if math.isfinite(value):
                readings[mark] = value
    return readings

"""Finding the header in a file, and gathering the columns under it."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from garbench import InputError
from garbench_builtin.datasets.sheets.formats import Grid, open_grids
from garbench_builtin.datasets.sheets.header import (
    EXPECTED,
    AmbiguousHeaderError,
    Layout,
    Shape,
    recognise,
)

T = TypeVar("T")

ROWS_SEARCHED_FOR_HEADER = 100
ROWS_SAMPLED = 1000
INVISIBLE = "\ufeff\u200b\u200e\u200f\u2060\x1a"


class CellError(Exception):
    """What is wrong with a cell. The table adds where it is."""


@dataclass(frozen=True)
class Table:
    """The columns that a layout uses, as trimmed text."""

    source: str
    header: list[str]
    layout: Layout
    columns: dict[int, list[str]]
    row_numbers: list[int]
    """As an editor or spreadsheet shows them."""
    delimiter: str | None
    ignored: dict[int, list[str]]
    """The other columns: whole beside ranks, and otherwise their first `ROWS_SAMPLED` cells."""
    quoted_lines: list[tuple[int, list[str]]] = field(default_factory=list)
    """Each line of an ignored cell that has several, split as if it were a row."""

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def ignored_columns(self) -> list[str]:
        return [name for i, name in enumerate(self.header) if name and i not in self.layout.columns]

    def error(self, row: int, cause: object) -> InputError:
        return InputError(f"{self.source}, row {self.row_numbers[row]}: {cause}.")

    def convert(self, column: int, read: Callable[[str], T]) -> list[T]:
        """Read a column's cells, each distinct one once."""
        cells = self.columns[column]
        values = {}
        for cell in dict.fromkeys(cells):
            try:
                values[cell] = read(cell)
            except CellError as error:
                cause = f"in column {self.header[column]!r}, {error}"
                raise self.error(cells.index(cell), cause) from error
        return [values[cell] for cell in cells]


class _Header(NamedTuple):
    grid: Grid
    number: int
    names: list[str]
    layout: Layout


def read_table(path: Path, worksheet: str | None = None) -> Table:
    with open_grids(path) as grids:
        if worksheet is not None:
            grids = [grid for grid in grids if grid.worksheet == worksheet]
            if not grids:
                raise InputError(f"{path} has no worksheet called {worksheet!r}.")
        return _gather(_best_header(path, grids))


def _best_header(path: Path, grids: list[Grid]) -> _Header:
    headers, faults = [], []
    for grid in grids:
        try:
            if header := _find_header(grid):
                headers.append(header)
        except InputError as fault:
            faults.append(fault)
    # Text split at the wrong delimiter may be at fault; a worksheet has no such excuse.
    if faults and (not headers or grids[0].worksheet):
        raise faults[0]
    if not headers:
        raise InputError(
            f"{path}, rows 1 to {ROWS_SEARCHED_FOR_HEADER}: found no header that says which image "
            f"is preferred. Name the columns in one of these ways: {EXPECTED}."
        )
    if len(headers) > 1 and headers[0].grid.worksheet:
        names = ", ".join(repr(header.grid.worksheet) for header in headers)
        raise InputError(
            f"{path} has preferences in the worksheets {names}. "
            "Choose one with --set dataset.sheet=NAME."
        )
    return max(headers, key=lambda header: (len(header.layout.columns), len(header.names)))


def _find_header(grid: Grid) -> _Header | None:
    """The header, with a grid of the rows below it."""
    top = list(islice(grid.rows, ROWS_SEARCHED_FOR_HEADER))
    found = None
    for position, (number, cells) in enumerate(top):
        names = [_trimmed(cell) for cell in cells]
        try:
            layout = recognise(names)
        except AmbiguousHeaderError as error:
            raise InputError(f"{grid.source}, row {number}: {error}.") from error
        if layout:
            below = grid._replace(rows=chain(top[position + 1 :], grid.rows))
            header = _Header(below, number, names, layout)
            if sum(map(bool, names)) > 1:
                return header
            found = found or header  # A lone "Ranking" may be a title, so look on.
    return found


def _gather(header: _Header) -> Table:
    grid, _, names, layout = header
    columns: dict[int, list[str]] = {i: [] for i in (*layout.columns, *layout.weights)}
    ignored: dict[int, list[str]] = {i: [] for i in range(len(names)) if i not in columns}
    table = Table(grid.source, names, layout, columns, [], grid.delimiter, ignored)
    telling = len(layout.columns)  # A row with a weight alone, such as a total, is blank.
    ranked = layout.shape == Shape.RANK_ROWS
    used_names = [names[i] for i in columns]
    for number, cells in grid.rows:
        used = [_trimmed(cells[i]) if i < len(cells) else "" for i in columns]
        for i in ignored:
            if grid.delimiter and i < len(cells) and "\n" in cells[i]:
                lines = (grid.delimiter * i + cells[i]).split("\n")
                split = ([*map(_trimmed, line.split(grid.delimiter))] for line in lines)
                table.quoted_lines.extend((number, line) for line in split)
        # Files joined end to end repeat their header.
        if not any(used[:telling]) or used == used_names or _is_comment(cells):
            continue
        table.row_numbers.append(number)
        if grid.delimiter and any(map(_trimmed, cells[len(names) :])):
            cause = f"it has more cells than the header. Quote those that hold {grid.delimiter!r}"
            raise table.error(-1, cause)
        for column, cell in zip(columns.values(), used, strict=True):
            column.append(sys.intern(cell))  # Names recur, so each is kept once.
        if ranked or len(table) <= ROWS_SAMPLED:
            for i, column in ignored.items():
                column.append(sys.intern(_trimmed(cells[i])) if i < len(cells) else "")
    if not table.row_numbers:
        raise InputError(f"{grid.source} has no rows below its header in row {header.number}.")
    return table


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ") and not any(cells[1:])


def _trimmed(cell: str) -> str:
    return cell.strip().strip(INVISIBLE).strip()

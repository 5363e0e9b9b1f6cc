"""Finding the header in a file, and the table under it."""

import shlex
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from garbench import InputError
from garbench_builtin.datasets.sheets.files import Grid, Row, open_grids
from garbench_builtin.datasets.sheets.mapping import PARTS, Mapping, column_named, recognise
from garbench_builtin.datasets.sheets.names import CellError, Names
from garbench_builtin.datasets.sheets.options import SheetOptions

T = TypeVar("T")
TOP_ROWS = 100  # among which the header is
INVISIBLE = "\ufeff\u200b\u200e\u200f\u2060\x1a\0"
OPEN_QUOTE = "a quoted cell runs on over the rows below. Close its quote"
WAYS = ["left right choice", "winner loser", "left right left_votes right_votes"]
WAYS += ["image score", "image rank"]


@dataclass(frozen=True)
class Table:
    source: str
    header: list[str]
    mapping: Mapping
    cells: pd.DataFrame
    """Trimmed text, by the row's number in a spreadsheet and the column's position."""
    grid: Grid
    names: Names
    options: SheetOptions

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, column: int) -> list[str]:
        return self.cells[column].tolist()

    @property
    def unused(self) -> list[int]:
        return [i for i in range(len(self.header)) if i not in self.mapping.columns]

    @property
    def unexplained(self) -> list[int]:
        """The unused columns that the user has not said to ignore."""
        ignored = set(map(self.column, self.options.ignore))
        return [column for column in self.unused if column not in ignored]

    def column(self, name: str) -> int:
        if (column := column_named(self.header, name)) is None:
            raise InputError(f"{self.source} has no column {name!r}. {_listing(self.header)}")
        return column

    def only(self, rows: Any) -> "Table":
        return replace(self, cells=self.cells[np.asarray(rows, bool)])

    def error(self, row: int, cause: object) -> InputError:
        return InputError(f"{self.source}, row {self.cells.index[row]}: {cause}.")

    def convert(self, column: int, read: Callable[[str], T]) -> list[T]:
        """Read a column's cells, each distinct one once."""
        cells, values = self[column], {}
        for cell in dict.fromkeys(cells):
            try:
                values[cell] = read(cell)
            except CellError as error:
                cause = f"in column {self.header[column]!r}, {error}"
                raise self.error(cells.index(cell), cause) from error
        return [values[cell] for cell in cells]


def setting(option: str, value: str) -> str:
    """To paste into a shell."""
    return f"--set {shlex.quote(f'dataset.{option}={value}')}"


class _Header(NamedTuple):
    grid: Grid
    top: list[Row]
    """It, and the rows under it that have been taken from the grid."""
    mapping: Mapping | CellError | None

    def merit(self) -> tuple[bool, bool, int, int]:
        found, width = self.mapping, sum(map(bool, self.top[0][1]))
        used = len(found.columns) if isinstance(found, Mapping) else width
        return bool(found), width > 1, used, len(self.top[0][1]) if found else 0


def read_table(path: Path, names: Names, options: SheetOptions) -> Table:
    grids = open_grids(path, options.encoding)
    if not (grids := [grid for grid in grids if options.sheet in (None, grid.worksheet)]):
        raise InputError(f"{path} has no worksheet called {options.sheet!r}.")
    headers = [max(_candidates(grid, options), key=_Header.merit) for grid in grids]
    if len(tabs := [h.grid.worksheet for h in headers if h.mapping and h.grid.worksheet]) > 1:
        raise InputError(
            f"{path} has preferences in the worksheets {', '.join(map(repr, tabs))}. "
            "Choose one with --set dataset.sheet=NAME."
        )
    grid, top, mapping = max(headers, key=_Header.merit)
    source = f"{path}, sheet {grid.worksheet!r}" if grid.worksheet else str(path)
    if not isinstance(mapping, Mapping):
        raise _refusal(source, top[0], mapping, options)
    trimmed = cache(_trimmed)  # equal cells are then one string in memory
    rows = ((number, *map(trimmed, cells)) for number, cells in chain(top, grid.rows))
    numbers, *columns = zip_longest(*rows, fillvalue="")
    cells = pd.DataFrame(dict(enumerate(columns)), numbers, dtype=object)
    return _without_clutter(Table(source, top[0][1], mapping, cells, grid, names, options))


def _candidates(grid: Grid, options: SheetOptions) -> Iterator[_Header]:
    top = [(number, list(map(_trimmed, cells))) for number, cells in islice(grid.rows, TOP_ROWS)]
    yield _Header(grid, [(1, [])], None)
    for position, (number, names) in enumerate(top):
        later = [cells for _, cells in top[position + 1 :]]
        below = [next((r[i] for r in later if r[i:] and r[i]), "") for i in range(len(names))]
        mapping: Mapping | CellError | None
        try:
            mapping = recognise(names, below, options)
        except CellError as error:
            mapping = error
        yield _Header(grid, top[position:], mapping)
        if not number or (mapping and sum(map(bool, names)) > 1):  # a lone "Ranking" may be a title
            return


def _refusal(source: str, header: Row, cause: object, options: SheetOptions) -> InputError:
    """It fills in no option, since the cells do not show which image won."""
    number, columns = header
    for name in (getattr(options, part) for part in PARTS):
        if name and column_named(columns, name) is None:
            cause = f"no column is called {name!r}"
    ways = (" ".join(setting(part, "COLUMN") for part in way.split()) for way in WAYS)
    return InputError(
        f"{source}, row {number or 1}: {cause or 'found no header that says which image won'}. "
        f"{_listing(columns)} Say what each holds, in one of these ways:\n  " + "\n  ".join(ways)
    )


def _listing(columns: list[str]) -> str:
    return f"Its columns are {', '.join(repr(c[:60]) for c in columns[:100] if c) or 'none'}."


def _without_clutter(table: Table) -> Table:
    """Blank rows, comments, and headers: its own, and those of files joined end to end."""
    cells, mapping = table.cells, table.mapping
    if table.grid.delimiter and any(cells.iloc[-1]):
        raise table.error(-1, OPEN_QUOTE)
    used = cells[sorted({*mapping.images, *mapping.values, *mapping.lists, *mapping.attribute})]
    comment = cells[0].str.startswith("# ") & (cells.iloc[:, 1:] == "").all(axis=1)
    table = table.only(~((used == "").all(axis=1) | (used == used.iloc[0]).all(axis=1) | comment))
    stray = (table.cells.iloc[:, len(table.header) :] != "").any(axis=1)
    if stray.any():
        cause = f"it has more cells than the header. Quote those that hold {table.grid.delimiter!r}"
        raise table.error(int(stray.argmax()), cause)
    if not len(table):
        raise InputError(f"{table.source} has no rows below its header.")
    return table


def _trimmed(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip().strip(INVISIBLE).strip()

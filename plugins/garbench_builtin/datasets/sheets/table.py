"""Finding the header in a file, and the table under it."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from garbench import InputError
from garbench_builtin.datasets.sheets.files import TOP_ROWS, Grid, open_grids
from garbench_builtin.datasets.sheets.mapping import PARTS, AmbiguousHeaderError, Mapping, recognise
from garbench_builtin.datasets.sheets.names import CellError, Names
from garbench_builtin.datasets.sheets.options import SheetOptions

T = TypeVar("T")
INVISIBLE = "\ufeff\u200b\u200e\u200f\u2060\x1a"
WAYS: list[tuple[str, ...]] = [("left", "right", "choice"), ("winner", "loser")]
WAYS += [("left", "right", "left_votes", "right_votes"), ("image", "score"), ("image", "rank")]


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
    number: int
    names: list[str]
    mapping: Mapping | str | None
    """Or why the columns are ambiguous."""


def read_table(path: Path, names: Names, options: SheetOptions) -> Table:
    grids = open_grids(path, options.encoding)
    if not (grids := [grid for grid in grids if options.sheet in (None, grid.worksheet)]):
        raise InputError(f"{path} has no worksheet called {options.sheet!r}.")
    headers = [max(_candidates(grid, options), key=_merit) for grid in grids]
    best = max(headers, key=lambda header: (_merit(header), len(header.names)))
    if not isinstance(best.mapping, Mapping):
        raise _refusal(best, options)
    if len(tabs := [h.grid.worksheet for h in headers if h.mapping and h.grid.worksheet]) > 1:
        raise InputError(
            f"{path} has preferences in the worksheets {', '.join(map(repr, tabs))}. "
            "Choose one with --set dataset.sheet=NAME."
        )
    frame, grid = best.grid.whole(), best.grid
    frame = frame[frame.index > best.number]
    cells = pd.DataFrame({i: _trimmed_column(frame.iloc[:, i]) for i in range(frame.shape[1])})
    table = Table(grid.source, best.names, best.mapping, cells, grid, names, options)
    return _without_clutter(table)


def _candidates(grid: Grid, options: SheetOptions) -> Iterator[_Header]:
    yield _Header(grid, 1, [], None)
    rows = [[_trimmed(cell) for cell in cells] for _, cells in grid.top]
    if grid.top and not grid.top[0][0]:  # records, whose keys are in no row
        rows += grid.whole()[:TOP_ROWS].to_numpy().tolist()
    for position, (number, _) in enumerate(grid.top):
        names, later = rows[position], rows[position + 1 :]
        below = [next((r[i] for r in later if r[i:] and r[i]), "") for i in range(len(names))]
        mapping: Mapping | str | None
        try:
            mapping = recognise(names, below, options)
        except AmbiguousHeaderError as error:
            mapping = str(error)
        yield _Header(grid, number, names, mapping)
        if mapping and sum(map(bool, names)) > 1:  # a lone "Ranking" may be a title
            return


def _merit(header: _Header) -> tuple[bool, bool, int]:
    found, width = header.mapping, sum(map(bool, header.names))
    return bool(found), width > 1, len(found.columns) if isinstance(found, Mapping) else width


def _refusal(header: _Header, options: SheetOptions) -> InputError:
    """It fills in no option, since the cells do not show which image won."""
    columns, lines = header.names, [" ".join(setting(p, "COLUMN") for p in way) for way in WAYS]
    absent = [name for part in PARTS if (name := getattr(options, part)) and name not in columns]
    cause = header.mapping or (
        f"no column is called {absent[0]!r}"
        if absent
        else "found no header that says which image is preferred"
    )
    seen = ", ".join(repr(name[:60]) for name in columns[:100] if name) or "none"
    return InputError(
        f"{header.grid.source}, row {header.number or 1}: {cause}. Its columns are {seen}. Say "
        "which plays which part, in one of these ways:\n  " + "\n  ".join(lines)
    )


def _without_clutter(table: Table) -> Table:
    """Blank rows, comments, and the headers of files that were joined end to end."""
    cells, mapping = table.cells, table.mapping
    used = sorted({*mapping.images, *mapping.values, *mapping.lists, *mapping.attribute})
    text, header = cells[used].to_numpy(), np.array(table.header, object)[used]
    clutter = (text == "").all(1) | (text == header).all(1)
    alone = cells[0][(cells.iloc[:, 1:] == "").all(axis=1)]
    table = table.only(~(clutter | cells[0].isin([c for c in alone if c.startswith("# ")])))
    stray = (table.cells.iloc[:, len(table.header) :] != "").any(axis=1)
    if stray.any():
        cause = f"it has more cells than the header. Quote those that hold {table.grid.delimiter!r}"
        raise table.error(int(stray.argmax()), cause)
    if not len(table):
        raise InputError(f"{table.source} has no rows below its header.")
    return table


def _trimmed_column(column: "pd.Series[Any]") -> "pd.Series[Any]":
    codes, distinct = pd.factorize(column.to_numpy(object), use_na_sentinel=False)
    trimmed = np.array([_trimmed(c) if isinstance(c, str) else "" for c in distinct], object)
    return pd.Series(trimmed[codes], column.index, object)


def _trimmed(cell: str) -> str:
    return cell.strip().strip(INVISIBLE).strip()

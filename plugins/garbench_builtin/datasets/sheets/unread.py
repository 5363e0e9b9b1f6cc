"""Refusing a sheet whose meaning may depend on what the reader passes over."""

import re
from collections import Counter
from collections.abc import Sequence

from garbench import InputError
from garbench_builtin.datasets.sheets.header import PAIR_COLUMNS, Shape, meaning_of
from garbench_builtin.datasets.sheets.names import Names
from garbench_builtin.datasets.sheets.numbers import MISSING, plain_number
from garbench_builtin.datasets.sheets.rankings import split_ranking
from garbench_builtin.datasets.sheets.table import ROWS_SAMPLED, Table

ORDERED_NAMES = (Shape.WINNER_LOSER, Shape.RANK_COLUMNS, Shape.RANKING_CELL)


def check_quotes(table: Table, names: Names) -> None:
    """Two stray quotes make a valid cell of the rows between them, so look for images in it."""
    for number, cells in table.quoted_lines:
        written = _names_in(table, [cells[i] for i in table.layout.images if i < len(cells)])
        least = 1 if table.layout.shape in (Shape.SCORES, Shape.RANK_ROWS) else 2
        if len(cells) >= min(2, len(table.columns)) and (
            sum(bool(names.meanings(name)) for name in written) >= least
        ):
            raise InputError(
                f"{table.source}, row {number}: a quoted cell runs on over the rows below. "
                "Close its quote."
            )


def check_weights(table: Table) -> None:
    """Each row counts once, so a column that may say otherwise must hold ones."""
    layout = table.layout
    for column in layout.weights:
        cells = table.columns[column]
        rows = [row for row, cell in enumerate(cells) if plain_number(cell) != 1]
        if layout.shape in (Shape.SCORES, Shape.RANK_ROWS) and not layout.lists:
            # How many votes lie behind an image's only score changes nothing, unless it is none.
            keys = [i for i in (*layout.images, layout.attribute) if i is not None]
            scored = list(zip(*(table.columns[i] for i in keys), strict=True))
            times = Counter(scored)
            rows = [row for row in rows if times[scored[row]] > 1 or plain_number(cells[row]) == 0]
        if rows:
            raise table.error(
                rows[0],
                f"the column {table.header[column]!r} holds {cells[rows[0]]!r}, but each row "
                "counts once. Write a row for each vote, or winner,loser,count; or remove the "
                "column if it counts no votes",
            )


def check_repeated_rank(table: Table, rows: Sequence[int]) -> None:
    """Rows of one rank are tied, unless some other column may be telling lists apart."""
    for column, cells in table.ignored.items():
        for row in rows[1:]:
            if cells[row] != cells[rows[0]]:
                name = repr(table.header[column]) if table.header[column] else column + 1
                raise table.error(
                    row,
                    f"its rank repeats that of row {table.row_numbers[rows[0]]}, and the column "
                    f"{name} may be telling two lists apart. If so, call it 'list' or 'group'; "
                    "if these images are tied, remove it",
                )


def check_positions(table: Table, names: Names) -> None:
    """In `2 > 1 > 3`, the numbers may be places among the images shown, and not 2.png or 1.png."""
    if table.layout.shape not in ORDERED_NAMES:
        return
    rows = {
        row: written
        for row in range(min(len(table), ROWS_SAMPLED))
        if (written := _names_in(table, [table.columns[i][row] for i in table.layout.images]))
    }
    doubtful = []
    for row, written in rows.items():
        if not all(re.fullmatch(r"[1-9]?\d|[a-zA-Z]", name) for name in written):
            continue
        shown = _shown(table, names, row)
        if len(shown) > 1 and all(_position(name) <= len(shown) for name in written):
            if any(names.meanings(name).isdisjoint(set().union(*shown)) for name in written):
                raise _positions_error(table, row)
            doubtful.append(row)
        elif _counts_up(written) and (table.ignored or len(names.paths) > len(written)):
            doubtful.append(row)
    # One row that can only hold names settles it for the rest.
    if doubtful and len(doubtful) == len(rows) and (table.ignored or len(rows) > 1):
        raise _positions_error(table, doubtful[0])


def _positions_error(table: Table, row: int) -> InputError:
    return table.error(
        row,
        "it may give positions among the images shown, and not their names. "
        "Write the files' names, with their extensions",
    )


def _position(name: str) -> int:
    return int(name) if name.isdecimal() else ord(name.lower()) - ord("a") + 1


def _counts_up(written: list[str]) -> bool:
    numbers = sorted(int(name) for name in written if name.isdecimal())
    return any(numbers == list(range(start, start + len(written))) for start in (0, 1))


def _shown(table: Table, names: Names, row: int) -> list[set[int]]:
    """What each name in a row's ignored cells could mean, where they name images."""
    shown = []
    for column, cells in table.ignored.items():
        cell, meaning = cells[row], meaning_of(table.header[column])
        # A lone number is more often a rater or a time than an image.
        of_images = meaning in PAIR_COLUMNS or meaning.isdecimal() or "candidate" in meaning
        if plain_number(cell) is not None and not of_images:
            continue
        listed = [cell] if names.meanings(cell) else [n for p in split_ranking(cell) for n in p]
        if all(found := [names.meanings(name) for name in listed]):
            shown += found
    return shown


def _names_in(table: Table, cells: list[str]) -> list[str]:
    if table.layout.shape == Shape.RANKING_CELL:
        return [name for cell in cells for place in split_ranking(cell) for name in place]
    return [cell for cell in cells if cell.casefold() not in MISSING]

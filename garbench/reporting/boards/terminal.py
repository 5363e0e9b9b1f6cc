"""Tables in a terminal. Words may wrap, and numbers never do."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import pandas as pd
from rich import box
from rich import table as rich
from rich.console import Console
from rich.text import Text

from garbench.reporting.boards.blocks import blocks
from garbench.reporting.boards.cells import Table, all_tables, brief_table
from garbench.reporting.boards.leaderboard import Leaderboard

_NUMBER = re.compile(r"[≥+>–-]?([\d.,/–]+(e[+-]?\d+)?‡?( ± [\d.]+| s| min| h)?)?|null")
_GAP, _LONGEST_WORD, _UNLIMITED = 2, 22, 10_000


def plain(text: object, style: str = "") -> Text:
    """Text that is neither Rich markup nor a terminal's control codes."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text)), style)


def print_leaderboards(
    leaderboards: Sequence[Leaderboard], console: Console, wide: bool = False
) -> None:
    for leaderboard in leaderboards:
        first, *others = all_tables(leaderboard) if wide else [brief_table(leaderboard)]
        styles = [
            "dim" if row.is_reference else "yellow" if row.flags else "bold" * (row.rank == 1)
            for row in leaderboard.shown
        ]
        print_table(first, console, styles, None if wide else console.width)
        for table in others:
            print_table(table, console)


def print_table(
    table: Table, console: Console, styles: Sequence[str] = (), room: int | None = None
) -> None:
    """Columns that do not fit go below the others. A file or a pipe has room for all."""
    title, cells, notes = table
    room = room or (console.width if console.is_terminal else _UNLIMITED)
    if title:
        console.print(plain(title, "bold"), soft_wrap=True)
    least = {column: _least(cells[column], column) + _GAP for column in cells.columns}
    if sum(least.values()) > room + _GAP and "method" in least:  # it must lead every part
        least = {"method": least["method"]} | least
    for index, columns in enumerate(blocks(least, room + _GAP) if least else ()):
        if index:
            console.print()
        _print_block(cells[columns], _widths(cells[columns], room), styles, console)
    if notes:
        console.print()
    for note in notes:
        console.print(plain(note, "dim"), width=room, soft_wrap=room == _UNLIMITED)
    console.print()


def _is_numeric(cells: "pd.Series[str]") -> bool:
    return any(map(str, cells)) and all(_NUMBER.fullmatch(str(text)) for text in cells)


def _whole(cells: "pd.Series[str]", heading: str) -> int:
    return max(plain(text).cell_len for text in (heading, *cells))


def _least(cells: "pd.Series[str]", heading: str) -> int:
    if _is_numeric(cells):
        return _whole(cells, heading)
    words = [heading, *(word for text in cells for word in str(text).split())]
    return min(_LONGEST_WORD, max(plain(word).cell_len for word in words))


def _widths(cells: pd.DataFrame, room: int) -> dict[str, int]:
    """The widest column of words gives way first."""
    widths = {column: _whole(cells[column], column) for column in cells.columns}
    least = {column: _least(cells[column], column) for column in cells.columns}
    for _ in range(sum(widths.values()) + _GAP * (len(widths) - 1) - room):
        if loose := [column for column in widths if widths[column] > least[column]]:
            widths[max(loose, key=lambda column: widths[column] - least[column])] -= 1
    return widths


def _print_block(
    cells: pd.DataFrame, widths: dict[str, int], styles: Sequence[str], console: Console
) -> None:
    block = rich.Table(box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), pad_edge=False, show_edge=False)
    for column, width in widths.items():
        # Means line up on the left, whether or not they have an interval.
        right = _is_numeric(cells[column]) and not any("±" in str(text) for text in cells[column])
        block.add_column(
            plain(column), justify="right" if right else "left", width=width, overflow="fold"
        )
    for values, style in zip_longest(cells.itertuples(index=False), styles, fillvalue=""):
        block.add_row(*map(plain, values), style=style)
    width = sum(widths.values()) + _GAP * (len(widths) - 1)
    Console(file=console.file, width=width, force_terminal=console.is_terminal).print(block)

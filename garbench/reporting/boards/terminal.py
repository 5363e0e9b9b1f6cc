"""Tables in a terminal. Words may wrap, and numbers never do."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import pandas as pd
from rich import box
from rich import table as rich
from rich.console import Console, JustifyMethod
from rich.text import Text

from garbench.reporting.boards.blocks import blocks
from garbench.reporting.boards.cells import Table, all_tables, brief_table
from garbench.reporting.boards.leaderboard import Leaderboard

_NUMBER = re.compile(r"[≥+>–-]?([\d.,/–]+(e[+-]?\d+)?[‡?]?( ± [\d.]+| s| min| h)?)?|null")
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
    page = Console(file=console.file, width=room, force_terminal=console.is_terminal)
    if title:
        page.print(plain(title, "bold"), soft_wrap=True)
    least = {column: _least(cells[column], column) + _GAP for column in cells.columns}
    if sum(least.values()) > room + _GAP and "method" in least:  # it must lead every part
        least = {"method": least["method"]} | least
    for columns in blocks(least, room + _GAP) if least else ():
        page.print(_block(cells[columns], styles, room))
        page.print()
    if notes:
        page.print(plain("\n".join(notes), "dim"), end="\n\n")


def _block(cells: pd.DataFrame, styles: Sequence[str], room: int) -> rich.Table:
    # Rich would narrow the widest column first, and so fold a long name before it wraps a phrase.
    least = {column: _least(cells[column], column) for column in cells.columns}
    slack = {column: _widest([column, *cells[column]]) - least[column] for column in least}
    while any(slack.values()) and sum(least[c] + slack[c] + _GAP for c in least) > room + _GAP:
        slack[max(slack, key=slack.__getitem__)] -= 1
    block = rich.Table(box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), pad_edge=False, show_edge=False)
    for column, width in least.items():
        # Means line up on the left, whether or not they have an interval.
        right = _is_numeric(cells[column]) and not any("±" in str(text) for text in cells[column])
        side: JustifyMethod = "right" if right else "left"
        block.add_column(plain(column), justify=side, width=width + slack[column], overflow="fold")
    for values, style in zip_longest(cells.itertuples(index=False), styles, fillvalue=""):
        block.add_row(*map(plain, values), style=style)
    return block


def _is_numeric(cells: "pd.Series[str]") -> bool:
    return any(map(str, cells)) and all(_NUMBER.fullmatch(str(text)) for text in cells)


def _least(cells: "pd.Series[str]", heading: str) -> int:
    """The width that a column needs."""
    if _is_numeric(cells):
        return _widest([heading, *cells])
    return min(_LONGEST_WORD, _widest([heading, *" ".join(map(str, cells)).split()]))


def _widest(texts: Sequence[object]) -> int:
    return max(plain(text).cell_len for text in texts)

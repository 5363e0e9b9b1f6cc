"""Leaderboards in a terminal."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from garbench.reporting.boards.blocks import blocks
from garbench.reporting.boards.cells import tables
from garbench.reporting.boards.leaderboard import Leaderboard


def plain(text: object, style: str = "") -> Text:
    """Text that is neither Rich markup nor a terminal's control codes."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text)), style)


def print_leaderboards(leaderboards: Sequence[Leaderboard], console: Console) -> None:
    for leaderboard in leaderboards:
        styles = [
            "dim" if row.first.kind == "reference" else "yellow" if row.flags else ""
            for row in leaderboard.rows
        ]
        for title, table, notes in tables(leaderboard):
            console.print(plain(title, "bold"))
            widths = {column: _width(table, column) for column in table.columns}
            for columns in blocks(widths, console.width if console.is_terminal else 10_000):
                _print_block(table[columns], styles, console)
            for line in notes:
                console.print(plain(line, "dim"), soft_wrap=True)
            console.print()
            styles = []  # only the first table has a row for each of the board's


def _width(table: pd.DataFrame, column: str) -> int:
    return max(plain(text).cell_len for text in (column, *table[column])) + 2


def _print_block(table: pd.DataFrame, styles: list[str], console: Console) -> None:
    block = Table(box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), pad_edge=False, show_edge=False)
    for column in table.columns:
        block.add_column(
            plain(column), justify="left" if column in ("method", "notes") else "right"
        )
    for values, style in zip_longest(table.itertuples(index=False), styles, fillvalue=""):
        block.add_row(*map(plain, values), style=style)
    width = sum(_width(table, column) for column in table.columns)
    wide = Console(file=console.file, width=width, force_terminal=console.is_terminal)
    wide.print(block)
    wide.print()

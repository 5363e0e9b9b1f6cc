"""Printing results."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from garbench.cli.flags import Form
from garbench.core.errors import InputError

if TYPE_CHECKING:
    from garbench.reporting.boards.leaderboard import Leaderboard


def print_boards(leaderboards: "Sequence[Leaderboard]", form: Form, published: bool | None) -> None:
    """`published` adds those rows. Programs get them only if they ask."""
    from rich.console import Console

    from garbench.reporting.boards.formats import render
    from garbench.reporting.boards.terminal import print_leaderboards
    from garbench.runs.published import beside_published

    if form not in (Form.JSON, Form.CSV) if published is None else published:
        leaderboards = beside_published(leaderboards)
    if form == Form.TABLE:
        print_leaderboards(leaderboards, Console())
    else:
        print(render(leaderboards, form))


def check_free(paths: Iterable[Path], overwrite: bool) -> None:
    for path in paths:
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another name, or add --overwrite.")


def exit_if_any(failures: Sequence[str]) -> None:
    for failure in failures:
        print(f"Error: {failure}", file=sys.stderr)
    if failures:
        raise typer.Exit(1)


def print_records(records: Sequence[Mapping[str, Any]], form: Form, title: str = "") -> None:
    """Any other table."""
    import pandas as pd
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from garbench.reporting.boards import formats
    from garbench.reporting.boards.terminal import plain

    if form == Form.JSON:
        print(json.dumps(list(records), indent=2))
        return
    table = pd.DataFrame(list(records), dtype=object)
    if form == Form.CSV:
        print(formats.csv(table))
        return
    table = table.where(table.notna(), "")
    if form != Form.TABLE:
        print(formats.document([[(title, table, [])]], form))
        return
    shown = Table(box=box.SIMPLE_HEAD, title=plain(title) if title else None, title_justify="left")
    for column in table.columns:
        shown.add_column(plain(column), overflow="fold")
    for row in table.itertuples(index=False):
        shown.add_row(*map(plain, row))
    Console(width=None if sys.stdout.isatty() else 200).print(shown)

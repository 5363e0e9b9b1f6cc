"""Printing results."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from garbench.cli.flags import Form, Given
from garbench.core.errors import InputError, printable

if TYPE_CHECKING:
    from garbench.reporting.boards.cells import Table
    from garbench.reporting.boards.leaderboard import Leaderboard
    from garbench.runs.runner import Outcome


def print_boards(
    leaderboards: "Sequence[Leaderboard]", form: Form, wide: bool, hints: Iterable[str] = ()
) -> None:
    from rich.console import Console

    from garbench.reporting.boards.cells import one_line
    from garbench.reporting.boards.formats import render
    from garbench.reporting.boards.terminal import print_leaderboards

    if form == Form.TABLE:
        print_leaderboards(leaderboards, Console(), wide)
        for hint in hints:
            print(one_line(printable(hint)))
    else:
        print(render(leaderboards, form))


def print_outcome(outcome: "Outcome", machine: Given, form: Form, wide: bool) -> None:
    """And exit, if anything failed."""
    from garbench.cli.hints import hints

    boards = outcome.leaderboards
    print_boards(boards, form, wide, hints(boards, machine.get("workspace"), wide, after_run=True))
    exit_if_any(outcome.failures)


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

    from garbench.reporting.boards import formats

    if form == Form.JSON:
        print(json.dumps(list(records), indent=2))
        return
    table = pd.DataFrame(list(records), dtype=object)
    if form == Form.CSV:
        print(formats.csv(table))
        return
    table = table.where(table.notna(), "")
    print_cells((title, table, []), form)


def print_cells(table: "Table", form: Form) -> None:
    """For people."""
    from rich.console import Console

    from garbench.reporting.boards.formats import document
    from garbench.reporting.boards.terminal import print_table

    if form == Form.TABLE:
        print_table(table, Console())
    else:
        print(document([table], form))

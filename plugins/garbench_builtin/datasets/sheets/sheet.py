"""Reading a sheet from start to end."""

from dataclasses import dataclass
from pathlib import Path

from garbench import InputError, warn
from garbench_builtin.datasets.sheets.names import Names
from garbench_builtin.datasets.sheets.options import SheetOptions
from garbench_builtin.datasets.sheets.shapes import read_votes
from garbench_builtin.datasets.sheets.table import read_table
from garbench_builtin.datasets.sheets.votes import Votes


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """What a file says, and how it was understood."""

    source: str
    shape: str
    columns: list[str]
    ignored_columns: list[str]
    votes: dict[str, Votes]
    """By attribute, in order of first mention."""


def read_sheet(path: Path, names: Names, options: SheetOptions) -> Sheet:
    table = read_table(path, options.sheet)
    votes = read_votes(table, names, options)
    usable = {attribute: given for attribute, given in votes.items() if given.has_preference}
    if not usable:
        raise InputError(
            f"{table.source} prefers no image to another: it has only ties, equal scores, "
            "self-comparisons or unanswered rows."
        )
    for attribute in sorted(votes.keys() - usable.keys()):
        warn(f"In {table.source}, {attribute!r} is left out: it prefers no image to another.")
    return Sheet(
        source=table.source,
        shape=table.layout.shape.value,
        columns=[table.header[column] for column in table.layout.columns],
        ignored_columns=table.ignored_columns,
        votes=usable,
    )

"""Which rows count: those that the user keeps, less rejected work and control tasks."""

import re

from garbench import InputError
from garbench_builtin.datasets.sheets.table import Table
from garbench_builtin.datasets.sheets.words import MISSING, key_of

STATUS = re.compile(
    r"(?:(?:assignment|review|submission|work|approval|annotation|task|qc) ?)?status"
)
REJECTED = {"rejected", "reject", "returned", "timed out", "expired", "invalid", "excluded", "spam"}
REJECTED |= {"failed", "fail", "declined", "denied", "discarded", "cancelled", "not approved"}


def conditions(table: Table) -> list[tuple[int, bool, list[str]]]:
    """Each of `dataset.where`: its column, whether it keeps or leaves out, and its values."""
    found = []
    for condition in table.options.where:
        if not (match := re.fullmatch(r"(.+?)(!?)==?(.*)", condition)):
            raise InputError(f"Bad dataset.where {condition!r}: write COLUMN=VALUE.")
        found.append((table.column(match[1]), not match[2], match[3].split("|")))
    return found


def counted_rows(table: Table) -> tuple[Table, dict[str, int]]:
    """And how many were left out, by reason."""
    tool = table.mapping.tool
    if tool.other_rows:
        shown = table.cells[list(table.mapping.images)].map(str.casefold)
        table = table.only(~shown.isin(MISSING).all(axis=1))
    before = len(table)
    for column, keeps, values in conditions(table):
        cells, wanted = table.cells[column], [value.strip().casefold() for value in values]
        for value in sorted({*wanted} - {*map(str.casefold, cells)}):
            name, seen = table.header[column], ", ".join(map(repr, cells.unique()[:10]))
            raise InputError(f"In {table.source}, {name!r} is never {value!r}. It holds {seen}.")
        table = table.only(cells.map(str.casefold).isin(wanted) == keeps)
    left_out = {"filtered": before - len(table), "rejected": 0, "control_tasks": 0}
    # `status=rejected` asks for rejected work, and `status!=pending` does not.
    chosen = {column for column, keeps, _ in conditions(table) if keeps}
    for column in (column for column in table.unexplained if column not in chosen):
        before, name = len(table), table.header[column]
        if STATUS.fullmatch(key_of(name)):
            table = table.only(table.convert(column, lambda cell: key_of(cell) not in REJECTED))
            left_out["rejected"] += before - len(table)
        elif tool.name and tool.meaning_of(name) == "gold":  # a control task has a known answer
            table = table.only(table.convert(column, lambda cell: cell.casefold() in MISSING))
            left_out["control_tasks"] += before - len(table)
    if not len(table):
        raise InputError(f"No row of {table.source} is left: all are filtered out or rejected.")
    return table, left_out

"""Which rows count: those that the user keeps, less rejected work and control tasks."""

import re

import pandas as pd

from garbench import InputError
from garbench_builtin.datasets.sheets.mapping import column_named
from garbench_builtin.datasets.sheets.table import Table, setting
from garbench_builtin.datasets.sheets.words import MISSING, key_of, words_of

FEW = 50  # distinct values, in a column that marks work
STATUS = r"(?:(?:assignment|review|submission|work|approval|annotation|task|qc) ?)?status"
REJECTED = {"rejected", "reject", "returned", "timed out", "expired", "invalid", "excluded", "spam"}
REJECTED |= {"failed", "fail", "declined", "denied", "discarded", "cancelled", "not approved"}
COUNTED = {"", "approved", "accepted", "submitted", "awaiting review", "pending", "complete", "ok"}
COUNTED |= {"completed", "done", "valid", "passed"}
# In the name of a column of flags. Under the first kind, any text or time is a mark too.
AGAINST = r"reject|exclu|discard|spam|invalid|ban+ed|fraud"
MARKS = AGAINST + r"|valid$|approve|accept|cancel|flag|fail|pass|attention|keep|includ|delete"
MARKS += r"|remov|drop|usable|trust|taint|bad$|bot$|qc$|gold|honeypot|catch$|control$|practice"
SET = {"1", "1.0", "true", "t", "yes", "y", "x"}
FLAGS = MISSING | SET | {"0", "0.0", "false", "f", "no", "n"}
FREE_TEXT = {"comment", "comments", "note", "notes", "feedback", "prompt", "caption"}


def find_column(table: Table, name: str) -> int:
    if (column := column_named(table.header, name)) is None:
        seen = ", ".join(repr(each) for each in table.header if each)
        raise InputError(f"{table.source} has no column {name!r}. Its columns are {seen}.")
    return column


def open_columns(table: Table) -> list[int]:
    """Those that play no part, and of which the user has said nothing."""
    ignored = {find_column(table, name) for name in table.options.ignore}
    return [column for column in table.unused if column not in ignored]


def counted_rows(table: Table) -> tuple[Table, dict[str, int]]:
    """And how many were left out, by reason."""
    if table.mapping.tool.other_rows:
        shown = table.cells[list(table.mapping.images)].map(str.casefold)
        table = table.only(~shown.isin(MISSING).all(axis=1))
    before, filtered, chosen = len(table), set(), set()
    for condition in table.options.where:
        if not (match := re.fullmatch(r"(.+?)(!?)==?(.*)", condition)):
            raise InputError(f"Bad dataset.where {condition!r}: write COLUMN=VALUE.")
        filtered.add(column := find_column(table, match[1]))
        chosen |= set() if match[2] else {column}  # `status!=pending` asks for no rejected work
        table = table.only(_holds(table, column, match[3].split("|")) != bool(match[2]))
    left_out = {"filtered": before - len(table), "rejected": 0, "control_tasks": 0}
    for column in (column for column in open_columns(table) if column not in chosen):
        before, name, tool = len(table), table.header[column], table.mapping.tool
        if re.fullmatch(STATUS, key_of(name)):
            table = table.only(table.convert(column, lambda cell: key_of(cell) not in REJECTED))
            left_out["rejected"] += before - len(table)
        elif tool.name and tool.meaning_of(name) == "gold":  # a control task has a known answer
            table = table.only(table.convert(column, lambda cell: cell.casefold() in MISSING))
            left_out["control_tasks"] += before - len(table)
    if not len(table):
        raise InputError(f"No row of {table.source} is left: all are filtered out or rejected.")
    for column in open_columns(table):
        if column not in filtered:
            _refuse_marks(table, column)
            _refuse_late_answers(table, column)
    return table, left_out


def _holds(table: Table, column: int, values: list[str]) -> "pd.Series[bool]":
    folded = table.cells[column].map(str.casefold)
    for value in values:
        if not (folded == value.strip().casefold()).any():
            seen = ", ".join(map(repr, table.cells[column].unique()[:10]))
            name = table.header[column]
            raise InputError(f"In {table.source}, {name!r} is never {value!r}. It holds {seen}.")
    return folded.isin([value.strip().casefold() for value in values])


def _refuse_marks(table: Table, column: int) -> None:
    name, counts = table.header[column], table.cells[column].value_counts()
    words, few = words_of(name), 2 <= len(counts) <= FEW
    keys = {key_of(cell) for cell in counts.index} if few else set()
    marks = [cell.casefold() for cell in counts.index]
    against, flags = (any(re.match(kind, word) for word in words) for kind in (AGAINST, MARKS))
    if (
        (keys & REJECTED and not FREE_TEXT & {*words})
        or (re.fullmatch(STATUS, key_of(name)) and keys - COUNTED)
        or (flags and few and {*marks} <= FLAGS)
        or (against and ({*marks} <= SET or ("" in marks and len(marks) > 1)))
    ):
        seen = ", ".join(f"{cell!r} in {n:,}" for cell, n in counts[:5].items())
        raise InputError(
            f"In {table.source}, the column {name!r} may mark rejected work: it holds {seen} rows. "
            f"Keep the good value's rows with {setting('where', f'{name}=VALUE')}, or "
            f"count every row with {setting('ignore', name)}."
        )


def _refuse_late_answers(table: Table, column: int) -> None:
    """A tool's second answer passes for a comment while the rows at the top leave it blank."""
    mapping, name = table.mapping, table.header[column]
    if mapping.tool.name and mapping.tool.meaning_of(name) == "choice" and not table.options.choice:
        answers = {cell for i in mapping.values for cell in table[i]}
        if any(cell.casefold() not in MISSING for cell in answers & {*table[column]}):
            raise InputError(
                f"In {table.source}, the column {name!r} holds answers too. Read it with "
                f"{setting('choice', name)}, or leave it out with {setting('ignore', name)}."
            )

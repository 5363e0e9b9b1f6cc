"""Refusing a sheet whose meaning may depend on a column that is not read.

Each check looks at one such column, and says how it may change the votes.
"""

import re

from garbench import InputError
from garbench_builtin.datasets.sheets import words as w
from garbench_builtin.datasets.sheets.cells import least_number, plain_number
from garbench_builtin.datasets.sheets.mapping import Shape
from garbench_builtin.datasets.sheets.rows import REJECTED, STATUS, conditions
from garbench_builtin.datasets.sheets.table import Table, setting

FEW = 50  # distinct values, in a column that marks work or names a question
COUNTED = {"", "approved", "accepted", "submitted", "awaiting review", "pending", "complete", "ok"}
COUNTED |= {"completed", "done", "valid", "passed"}
# In the name of a column of flags. Under the first kind, any text or time is a mark too.
AGAINST = r"reject|exclu|discard|spam|invalid|ban+ed|fraud"
MARKS = AGAINST + r"|valid$|approve|accept|cancel|flag|fail|pass|attention|keep|includ|delete"
MARKS += r"|remov|drop|usable|trust|taint|bad$|bot$|qc$|gold|honeypot|catch$|control$|practice"
SET = {"1", "1.0", "true", "t", "yes", "y", "x"}
FLAGS = w.MISSING | SET | {"0", "0.0", "false", "f", "no", "n"}
FREE_TEXT = {"comment", "comments", "note", "notes", "feedback", "prompt", "caption"}
# A name of these words alone, with one of the first kind, may say how much a row counts.
WEIGHTS = {"count", "counts", "weight", "weights", "votes", "wins", "frequency", "freq", "times"}
WEIGHTS |= {"n", "tally"}
QUALIFIERS = {"num", "number", "of", "for", "total", "vote", "sample", "row", "pair", "raters"}
QUALIFIERS |= {"ratings", "rating"} | w.PAIR_COLUMNS | w.WINNERS | w.LOSERS
# In `score_2`, `2nd score`, `second score` and `score_rater2`.
NUMBER = rf"(?:(?:{'|'.join(w.RATERS)}) )?\d+(?: (?:st|nd|rd|th))?|{'|'.join(w.PLACE_OF_WORD)}"


def check_other_columns(table: Table) -> None:
    for column in table.unexplained:
        name = table.header[column]
        for check in (_marks_work, _holds_more_votes, _weighs_rows, _separates_lists):
            if cause := check(table, column, name):
                raise InputError(
                    f"In {table.source}, the column {name or column + 1!r} {cause}. If it makes "
                    f"no difference, add {setting('ignore', name)}."
                )


def _marks_work(table: Table, column: int, name: str) -> str | None:
    counts, words = table.cells[column].value_counts(), w.words_of(name)
    keys = {w.key_of(cell) for cell in counts.index} if 2 <= len(counts) <= FEW else set()
    marks = {cell.casefold() for cell in counts.index}
    against, flags = (any(re.match(kind, word) for word in words) for kind in (AGAINST, MARKS))
    if all(column != filtered for filtered, _, _ in conditions(table)) and (
        (keys & REJECTED and FREE_TEXT.isdisjoint(words))
        or (STATUS.fullmatch(w.key_of(name)) and keys - COUNTED)
        or (flags and keys and marks <= FLAGS)
        or (against and (marks <= SET or ("" in marks and len(marks) > 1)))
    ):
        seen = ", ".join(f"{cell!r} in {n:,}" for cell, n in counts[:5].items())
        keep = setting("where", f"{name}=VALUE")
        return f"may mark rejected work: it holds {seen} rows. Keep the good rows with {keep}"
    return None


def _holds_more_votes(table: Table, column: int, name: str) -> str | None:
    def unnumbered(name: str) -> list[str]:
        return re.sub(rf"\b(?:{NUMBER})\b", "", w.key_of(name)).split()

    stem = unnumbered(name)
    if stem and stem != w.words_of(name) and w.meaning_of(name) not in table.mapping.sides:
        for used in (table.header[i] for i in table.mapping.columns):
            if unnumbered(used) == stem:
                return f"seems to hold more of what {used!r} holds. Give each vote a row"
    return None


def _weighs_rows(table: Table, column: int, name: str) -> str | None:
    mapping, words = table.mapping, set(w.meaning_of(name).split()) - QUALIFIERS
    if words and words <= WEIGHTS and mapping.shape != Shape.TALLIES:
        weights = {cell: plain_number(cell) for cell in {*table[column]}}
        # How many votes lie behind an image's only score changes nothing, unless it is none.
        alone = ~table.cells.duplicated([*mapping.images, *mapping.attribute], keep=False)
        for cell, harmless in zip(table[column], alone & mapping.has_scores, strict=True):
            if weights[cell] == 0 or not (weights[cell] == 1 or harmless):
                ways = "winner,loser,count or left,right,left_votes,right_votes"
                return f"holds {cell!r}, but each row counts once. Write {ways}"
    return None


def _separates_lists(table: Table, column: int, name: str) -> str | None:
    if (mapping := table.mapping).shape == Shape.RANK_ROWS:
        ranked = table.only(table.convert(mapping.values[0], lambda c: least_number(c) is not None))
        places = ranked.cells.groupby([*mapping.attribute, *mapping.lists, *mapping.values])
        if places[column].nunique().max() > 1:
            cause = "differs between two rows of one rank, so it may tell two lists apart"
            return f"{cause}. If so, add {setting('list', name)}"
    return None

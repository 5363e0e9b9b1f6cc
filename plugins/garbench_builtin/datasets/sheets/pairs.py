"""The shapes that have two images a row."""

from collections.abc import Iterator
from functools import partial

from garbench_builtin.datasets.sheets import words as w
from garbench_builtin.datasets.sheets.cells import flag_number, plain_number
from garbench_builtin.datasets.sheets.choices import SKIP_WORDS, WINS, Outcome, read_choices
from garbench_builtin.datasets.sheets.files import MAX_ROWS
from garbench_builtin.datasets.sheets.mapping import Shape
from garbench_builtin.datasets.sheets.names import CellError
from garbench_builtin.datasets.sheets.table import Table
from garbench_builtin.datasets.sheets.votes import Ballot

ROUNDING = 0.011  # by which two shares in whole percent may miss a sum of 1


def read_pairs(table: Table) -> Iterator[Ballot]:
    shape, columns = table.mapping.shape, list(table.mapping.values)
    pairs = list(zip(*(read_images(table, i) for i in table.mapping.images), strict=True))
    overruled, tallied = _overruled(table), shape == Shape.TALLIES
    columns += [i for i in table.mapping.flags if tallied and table.mapping.meanings[i] in w.TIES]
    numbers = (flag_number(cell) or 0 for column in columns for cell in set(table[column]))
    if shape == Shape.CHOICE:
        tallies = [outcome.value for outcome in read_choices(table, pairs)]
    elif shape == Shape.LABEL or (tallied and any(0 < number < 1 for number in numbers)):
        tallies = [outcome.value for outcome in _majorities(table, columns, overruled)]
    else:
        counts = [table.convert(i, partial(_count, tallied)) for i in columns] or [[1] * len(table)]
        tallies = [(row[0], sum(row[1:2]), sum(row[2:])) for row in zip(*counts, strict=True)]
        if sum(totals := list(map(sum, tallies))) > MAX_ROWS:
            cause = f"the counts add up to more than the limit of {MAX_ROWS:,}. Scale them down"
            raise table.error(totals.index(max(totals)), cause)
    for row, outcome in overruled.items():
        votes = sum(tallies[row]) if shape == Shape.WINNER_LOSER else 1
        tallies[row] = 0, 0, votes if outcome is Outcome.TIE else 0
    for row, ((first, second), (won, lost, tied)) in enumerate(zip(pairs, tallies, strict=True)):
        places = [[[first], [second]]] * won + [[[second], [first]]] * lost
        for each in places + [[[first, second]]] * tied or [[]]:
            yield row, each


def read_images(table: Table, column: int) -> list[int]:
    """Where a column names no file, another may that means the same, as a uid beside a URL."""
    meanings = table.mapping.meanings
    for other in (column, *(i for i in table.unused if meanings[i] == meanings[column])):
        cells = table.cells[other].unique()[:100]
        if any(table.names.meanings(c) for c in cells if other == column or not c.isdecimal()):
            return table.convert(other, table.names.find)
    return table.convert(column, table.names.find)


def _overruled(table: Table) -> dict[int, Outcome]:
    """The rows that a flag marks as tied or unanswered, whatever else they say."""
    overruled, meanings = dict[int, Outcome](), table.mapping.meanings
    for column in sorted(table.mapping.flags, key=lambda i: meanings[i] not in w.TIES):
        tie, usual = meanings[column] in w.TIES, meanings[column] in w.ANSWERED
        if not (tie and table.mapping.shape == Shape.TALLIES):
            flags = enumerate(table.convert(column, _flag))
            marked = (row for row, flag in flags if flag not in (None, usual))
            overruled |= dict.fromkeys(marked, Outcome.TIE if tie else Outcome.UNANSWERED)
    return overruled


def _majorities(table: Table, columns: list[int], flagged: dict[int, Outcome]) -> Iterator[Outcome]:
    """From each image's share of the voters, such as Pick-a-Pic's `label_0` and `label_1`."""
    mapping, labels = table.mapping, table.mapping.shape == Shape.LABEL
    sides = [w.labelled_side(mapping.meanings[i], mapping.sides) for i in columns]
    for row, given in enumerate(zip(*(table.convert(i, _share) for i in columns), strict=True)):
        shares, blank = [share or 0 for share in given], {*given} == {None}
        if flagged.get(row) is Outcome.TIE and shares.count(1) == 1:  # two ones are a tie
            raise table.error(row, "it is marked as both a win and a tie. Set one of them to 0")
        if labels and not (blank or row in flagged):
            firsts = [1 - n if side else n for n, side in zip(shares, sides, strict=True)]
            if max(firsts) - min(firsts) > ROUNDING:
                raise table.error(row, "its labels disagree. They must add up to 1")
            shares = [firsts[0], 1 - firsts[0]]
        # Shares do not say how many people voted, so their majority is one vote.
        most = [i for i, share in enumerate(shares) if share == max(shares) > 0]
        yield WINS[most[0]] if most in ([0], [1]) else Outcome.TIE if most else Outcome.UNANSWERED


def _share(cell: str) -> float | None:
    share = flag_number(cell)
    if cell.casefold() not in SKIP_WORDS and (share is None or not 0 <= share <= 1):
        raise CellError(
            f"{cell!r} is no share of voters, from 0 (it lost) to 1 (it won). Name columns that "
            "count whole votes with dataset.left_votes and dataset.right_votes"
        )
    return share


def _flag(cell: str) -> float | None:
    if cell.casefold() not in w.MISSING and flag_number(cell) not in (0, 1):
        raise CellError(f"{cell!r} is neither true nor false. Write 1 or 0")
    return flag_number(cell)


def _count(blank_is_none: bool, cell: str) -> int:
    number = 0.0 if blank_is_none and cell.casefold() in w.MISSING else plain_number(cell)
    if number is not None and number >= 0 and number.is_integer():
        return int(number)
    raise CellError(f"{cell!r} is not a number of votes. Write a whole number")

"""The shapes that have two images a row."""

from collections.abc import Iterator

from garbench_builtin.datasets.sheets import words as w
from garbench_builtin.datasets.sheets.cells import flag_number, plain_number
from garbench_builtin.datasets.sheets.choices import SKIP_WORDS, WINS, Outcome, Tally, read_choices
from garbench_builtin.datasets.sheets.files import MAX_ROWS
from garbench_builtin.datasets.sheets.mapping import Shape
from garbench_builtin.datasets.sheets.names import CellError
from garbench_builtin.datasets.sheets.table import Table
from garbench_builtin.datasets.sheets.votes import Ballot


def read_pairs(table: Table) -> Iterator[Ballot]:
    shape, values = table.mapping.shape, table.mapping.values
    pairs = list(zip(*(read_images(table, i) for i in table.mapping.images), strict=True))
    overruled = _overruled(table)
    tallies: list[Tally]
    if shape == Shape.CHOICE:
        tallies = [outcome.value for outcome in read_choices(table, pairs)]
    elif shape == Shape.LABEL:
        tallies = [outcome.value for outcome in _labels(table, overruled)]
    else:
        ties = [i for i in table.mapping.flags if table.mapping.meanings[i] in w.TIES]
        columns = [*values, *(ties if shape == Shape.TALLIES else ())]
        counts = [table.convert(column, _count) for column in columns] or [[1] * len(table)]
        tallies = [(row[0], sum(row[1:2]), sum(row[2:])) for row in zip(*counts, strict=True)]
        if sum(totals := list(map(sum, tallies))) > MAX_ROWS:
            cause = f"the counts add up to more than the limit of {MAX_ROWS:,}. Scale them down"
            raise table.error(totals.index(max(totals)), cause)
    for row, outcome in overruled.items():
        tallies[row] = (
            0,
            0,
            outcome.value[2] * (sum(tallies[row]) if shape == Shape.WINNER_LOSER else 1),
        )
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


def _labels(table: Table, overruled: dict[int, Outcome]) -> list[Outcome]:
    """From Pick-a-Pic's `label_0`, which is 1 where `image_0` wins, and `label_1`."""
    mapping = table.mapping

    def read(column: int) -> list[Outcome]:
        side = mapping.meanings[column] in [form.format(mapping.sides[1]) for form in w.LABELS]
        outcomes: dict[float | None, Outcome] = {1: WINS[side], 0: WINS[not side], 0.5: Outcome.TIE}

        def label(cell: str) -> Outcome:
            if cell.casefold() not in SKIP_WORDS and flag_number(cell) not in outcomes:
                raise CellError(
                    f"{cell!r} is not 1 (it won), 0 (it lost) or 0.5 (a tie). Name columns that "
                    "count votes with dataset.left_votes and dataset.right_votes"
                )
            return outcomes.get(flag_number(cell), Outcome.UNANSWERED)

        return table.convert(column, label)

    readings = [read(column) for column in mapping.values]
    ones = [table.convert(column, lambda cell: flag_number(cell) == 1) for column in mapping.values]
    for row, said in enumerate(zip(*readings, strict=True)):
        if row not in overruled and said.count(said[0]) < len(said):
            raise table.error(row, "its labels disagree. They must add up to 1")
    for row, outcome in overruled.items():
        if outcome is Outcome.TIE and sum(each[row] for each in ones) == 1:  # two ones are a tie
            raise table.error(row, "it is marked as both a win and a tie. Set one of them to 0")
    return readings[0]


def _flag(cell: str) -> float | None:
    if cell.casefold() not in w.MISSING and flag_number(cell) not in (0, 1):
        raise CellError(f"{cell!r} is neither true nor false. Write 1 or 0")
    return flag_number(cell)


def _count(cell: str) -> int:
    if (number := plain_number(cell)) is not None and number >= 0 and number.is_integer():
        return int(number)
    raise CellError(f"{cell!r} is not a number of votes. Write a whole number")

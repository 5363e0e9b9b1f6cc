"""Reading which of two images won."""

import math
from enum import Enum, auto

from garbench_builtin.datasets.sheets.header import ANSWERED, key_of, meaning_of, sides_labelled
from garbench_builtin.datasets.sheets.names import Names
from garbench_builtin.datasets.sheets.numbers import MISSING, plain_number
from garbench_builtin.datasets.sheets.options import SheetOptions
from garbench_builtin.datasets.sheets.table import CellError, Table


class Outcome(Enum):
    FIRST = auto()
    SECOND = auto()
    TIE = auto()
    UNANSWERED = auto()


Pairs = list[tuple[int, int]]

WINS = (Outcome.FIRST, Outcome.SECOND)
TIE_WORDS = {"tie", "tied", "draw", "equal", "same", "both", "neither", "no preference", "="}
TIE_WORDS |= {"both good", "both bad", "tie bothbad"}
SKIP_WORDS = MISSING | {"skip", "skipped"}
SIDE_WORDS = (("left", "right"), ("l", "r"), ("a", "b"), ("first", "second"))
TRUTH = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
# Numbers that people use for sides and ties. Any other can only be an image's name.
CODES = {-1, 0, 0.5, 1, 2, 3}


def read_overrulings(table: Table) -> dict[int, Outcome]:
    """The rows that a flag marks as tied or unanswered, whatever else they say."""
    overruled = {}
    for column in (*table.layout.ties, *table.layout.skips):
        outcome = Outcome.TIE if column in table.layout.ties else Outcome.UNANSWERED
        usual = meaning_of(table.header[column]) in ANSWERED
        flags = _read_flags(table, column, blank=usual)
        overruled.update({row: outcome for row, flag in enumerate(flags) if flag != usual})
    return overruled


def _read_flags(table: Table, column: int, *, blank: bool) -> list[bool]:
    def read(cell: str) -> bool:
        value = blank if cell.casefold() in MISSING else _number(cell)
        if value not in (0, 1):
            raise CellError(f"{cell!r} is neither true nor false. Write 1 or 0")
        return bool(value)

    return table.convert(column, read)


def read_labels(table: Table, overruled: dict[int, Outcome]) -> list[Outcome]:
    """From Pick-a-Pic's `label_0`, which is 1 where `image_0` wins, and `label_1`."""
    columns = table.layout.values
    outcomes, *others = (_read_label(table, column) for column in columns)
    for other in others:
        for row, (one, another) in enumerate(zip(outcomes, other, strict=True)):
            if one is not another and row not in overruled:
                raise table.error(row, "its labels disagree. They must add up to 1")
    for row, outcome in overruled.items():
        # A 1 for both sides is one way to write a tie.
        wins = sum(_number(table.columns[column][row]) == 1 for column in columns)
        if outcome is Outcome.TIE and wins == 1:
            raise table.error(row, "it is marked as both a win and a tie. Set one of them to 0")
    return outcomes


def _read_label(table: Table, column: int) -> list[Outcome]:
    (side,) = sides_labelled(meaning_of(table.header[column]), _sides(table))
    outcomes = {1: WINS[side], 0: WINS[1 - side], 0.5: Outcome.TIE}

    def read(cell: str) -> Outcome:
        if cell.casefold() in SKIP_WORDS:
            return Outcome.UNANSWERED
        if (value := _number(cell)) is None or value not in outcomes:
            raise CellError(f"{cell!r} is not 1 (it won), 0 (it lost) or 0.5 (a tie)")
        return outcomes[value]

    return table.convert(column, read)


def read_choices(table: Table, pairs: Pairs, names: Names, options: SheetOptions) -> list[Outcome]:
    """From a column that holds a side, an image's name, a tie, or a number."""
    column = table.layout.values[0]
    cells = table.columns[column]
    firsts, seconds = (table.columns[i] for i in table.layout.images)
    images_named = {cell: names.meanings(cell) for cell in set(cells)}
    codes = _codes(table, pairs, images_named, options)
    stated = table.convert(column, lambda cell: codes.get(cell) or _word(table, cell))

    def sides_named(row: int) -> list[Outcome]:
        if cells[row] in (as_written := (firsts[row], seconds[row])):
            return [WINS[as_written.index(cells[row])]]
        return [WINS[i] for i in (0, 1) if pairs[row][i] in images_named[cells[row]]]

    # Where a choice is both a column's name and a file's, the other rows show which is meant.
    by_file = {cell for cell, outcome in zip(cells, stated, strict=True) if outcome is None}
    by_stem = any("." not in cell for cell in by_file)
    by_side = any(outcome in WINS and not sides_named(row) for row, outcome in enumerate(stated))
    headings = {key_of(table.header[i]) for i in table.layout.images}
    own_words = {*_sides(table), *headings} if by_side else set(_sides(table))
    outcomes = []
    for row, (cell, outcome, pair) in enumerate(zip(cells, stated, pairs, strict=True)):
        named = sides_named(row)
        if outcome is None and (len(named) == 1 or (named and pair[0] == pair[1])):
            outcome = named[0]
        elif outcome is None:
            cause = "could be either image" if named else "is neither a side, a tie nor an image"
            raise table.error(row, f"the choice {cell!r} {cause} of this row")
        elif named and outcome not in named:
            if cell in codes:
                settled = not by_file or options.first_wins is not None or outcome not in WINS
            elif outcome in WINS and by_stem and not by_side and len(named) == 1:
                outcome, settled = named[0], True
            else:
                # Under image_a,image_b, the choice "a" is the column even beside a file a.png.
                as_written = cell in (firsts[row], seconds[row])
                settled = not by_file and not as_written and key_of(cell) in own_words
            if not settled:
                cause = f"the choice {cell!r} is also the name of an image in this row"
                raise table.error(row, f"{cause}. Write the chosen file's name, with its extension")
        outcomes.append(outcome)
    return outcomes


def _word(table: Table, cell: str) -> Outcome | None:
    if cell.casefold() in SKIP_WORDS:
        return Outcome.UNANSWERED
    if cell == "=" or (key_of(cell) in TIE_WORDS and "." not in cell):
        return Outcome.TIE
    if "." in cell or "/" in cell or _number(cell) is not None:
        return None
    for side, column in enumerate(table.layout.images):
        if key_of(cell) == key_of(table.header[column]):
            return WINS[side]
    word, sides = meaning_of(cell), _sides(table)
    for words in SIDE_WORDS:
        if word in words:
            first, second = table.layout.images
            if first > second and word[0] not in (side[0] for side in sides):
                raise CellError(
                    f"{cell!r} could be either image, as {table.header[second]!r} stands before "
                    f"{table.header[first]!r}. Swap those columns"
                )
            return WINS[words.index(word)]
    return None


def _codes(
    table: Table, pairs: Pairs, images_named: dict[str, set[int]], options: SheetOptions
) -> dict[str, Outcome]:
    """What each numeric choice means; nothing if the numbers are the images' names."""
    cells = table.columns[table.layout.values[0]]
    numbers = {cell: n for cell in dict.fromkeys(cells) if (n := _number(cell)) is not None}
    if not numbers and options.first_wins is not None:
        raise table.error(0, "dataset.first_wins is set, but no choice is a number")
    if not numbers:
        return {}
    first_wins, tie = options.first_wins, options.tie
    sides = {number for number in numbers.values() if number != tie}
    if first_wins is None:
        rows = zip(cells, pairs, strict=True)
        is_name = [not images_named[c].isdisjoint(pair) for c, pair in rows if c in numbers]
        # Most rather than all, so that a mistyped name is reported as that.
        if sides - CODES and sum(is_name) > len(is_name) / 2:
            return {cell: Outcome.TIE for cell, number in numbers.items() if number == tie}
        if _sides(table) != ("1", "2") or not {2} <= sides <= {1, 2} or all(is_name):
            cell = next(iter(numbers))
            raise table.error(cells.index(cell), _either_way(table, cell, sides))
        first_wins = 1  # The numbers are those of the columns: image_1 and image_2.
    if tie is None and sides <= {0, 0.5, 1}:
        tie = 0.5
    if tie == first_wins or len(sides - {first_wins, tie}) > 1:
        listed = ", ".join(f"{number:g}" for number in sorted(set(numbers.values()))[:6])
        raise table.error(
            cells.index(list(numbers)[-1]),
            f"the choices are {listed}. One must be dataset.first_wins, one the second image's "
            "win, and any third a tie: name that with --set dataset.tie=NUMBER",
        )
    outcomes = {first_wins: Outcome.FIRST, math.nan if tie is None else tie: Outcome.TIE}
    return {cell: outcomes.get(number, Outcome.SECOND) for cell, number in numbers.items()}


def _either_way(table: Table, cell: str, numbers: set[float]) -> str:
    first = table.header[table.layout.images[0]]
    likely = sorted(numbers - {0.5})[:3] if len(numbers - {0.5}) > 1 else [0, 1]
    settings = " or ".join(f"--set dataset.first_wins={number:g}" for number in likely)
    return f"the choice {cell!r} could mean either image. Say which means {first!r}: {settings}"


def _sides(table: Table) -> tuple[str, ...]:
    return tuple(meaning_of(table.header[column]) for column in table.layout.images)


def _number(cell: str) -> float | None:
    return TRUTH.get(cell.casefold(), plain_number(cell))

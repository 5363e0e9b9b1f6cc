"""Reading which of two images won, from a side, an image's name, a tie or a code."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum
from functools import partial

from garbench import InputError
from garbench_builtin.datasets.sheets import words as w
from garbench_builtin.datasets.sheets.cells import flag_number, split_option
from garbench_builtin.datasets.sheets.names import CellError
from garbench_builtin.datasets.sheets.table import Table


class Outcome(Enum):
    """The votes for the first image, for the second, and for a tie."""

    FIRST = (1, 0, 0)
    SECOND = (0, 1, 0)
    TIE = (0, 0, 1)
    UNANSWERED = (0, 0, 0)


Meanings = dict[str, Outcome]
WINS = (Outcome.FIRST, Outcome.SECOND)
TIE_WORDS = {"tie", "tied", "draw", "equal", "same", "both", "neither", "no preference"}
TIE_WORDS |= {"both good", "both bad", "tie bothbad", "tievote", "bothbad vote"}
SKIP_WORDS = w.MISSING | {"skip", "skipped", "timeout", "timed out", "[]"}
SIDE_WORDS = [("left", "right"), ("l", "r"), ("a", "b"), ("first", "second")]
SIDE_WORDS += [("leftvote", "rightvote"), ("model a", "model b")]  # of arenas
# Numbers that people use for sides and ties. Any other can only be an image's name.
CODES = {-1, 0, 0.5, 1, 2, 3}
OPTIONS = {"first_wins": Outcome.FIRST, "second_wins": Outcome.SECOND, "tie": Outcome.TIE}
MOST_LISTED = 100


def read_choices(table: Table, pairs: list[tuple[int, int]]) -> list[Outcome]:
    cells, (given, usual) = table[table.mapping.values[0]], _meanings(table)
    words, named = usual | given, _sides_named(table, pairs, given, usual)
    unnamed = [cell for cell, sides in zip(cells, named, strict=True) if not sides]
    if unknown := Counter(cell for cell in unnamed if cell not in words):
        raise _unknown_choices(table, unknown)
    # Where a choice is both a side and a file, the other rows show which is meant.
    by_file = not words.keys() >= {*cells}
    by_side = any(words[cell] in WINS for cell in unnamed)
    shown, outcomes = [table[column] for column in table.mapping.images], []

    def is_side(row: int, cell: str) -> bool:
        if cell.isdigit():
            return by_side
        # Under image_a,image_b, the choice "a" is the column even beside a file a.png.
        own = cell.casefold() in table.mapping.sides
        return (by_side or own) and all(cell != names[row] for names in shown)

    for row, (cell, sides) in enumerate(zip(cells, named, strict=True)):
        word = words.get(cell)
        if word and (not sides or word in sides or (not by_file and is_side(row, cell))):
            outcomes.append(word)
        elif len(sides) == 1 and (not word or (word in WINS and by_file and not by_side)):
            outcomes.append(sides[0])
        else:
            raise table.error(
                row,
                f"the choice {cell!r} is also the name of an image in this row. Write the chosen "
                "file's whole name, or give dataset.first_wins, dataset.second_wins or dataset.tie",
            )
    return outcomes


def _sides_named(
    table: Table, pairs: list[tuple[int, int]], given: Meanings, usual: Meanings
) -> list[Sequence[Outcome]]:
    """For each row, the sides whose image its choice could name."""
    cells = table[table.mapping.values[0]]
    numbers = {c: n for c in {*cells} - {*given, *usual} if (n := flag_number(c)) is not None}
    are_codes = {*numbers.values()} <= CODES or {*_said(table).values()} & {*WINS}
    names = {*cells} - {*given} - {*(numbers if are_codes else ())}
    images = {cell: found for cell in names if (found := table.names.meanings(cell))}
    return [
        [WINS[pair.index(i)] for i in images[cell] if i in pair] if cell in images else ()
        for cell, pair in zip(cells, pairs, strict=True)
    ]


def _meanings(table: Table) -> tuple[Meanings, Meanings]:
    """What the options or the header give the choices to mean, and what they usually mean."""
    column, sides, said = table.mapping.values[0], table.mapping.sides, _said(table)
    words = dict(zip(table[column], table.convert(column, partial(_word, table)), strict=True))
    usual = {cell: outcome for cell, outcome in words.items() if outcome}
    given = {cell: said[_code(cell)] for cell in words if _code(cell) in said}
    numbers = {c: n for c in words if c not in given and (n := flag_number(c)) is not None}
    wins, known = {*said.values()} & {*WINS}, usual | given
    won = {_code(cell): outcome for cell, outcome in known.items() if outcome in WINS}
    # The usual words mislead after first_wins=b, or where "a" and "l" are the two keys pressed.
    one_side = len(won) > len({*won.values()}) == 1 and (wins or len(known) == len(words))
    if one_side or any({words[cell], given[cell]} == {*WINS} for cell in given):
        usual = {cell: outcome for cell, outcome in usual.items() if outcome not in WINS}
    side = w.labelled_side(w.meaning_of(table.header[column]), sides)
    if not wins and sides == ("1", "2") and {2} <= {*numbers.values()} <= {1, 2}:
        usual |= {cell: WINS[number == 2] for cell, number in numbers.items()}
    elif not wins and side is not None:
        said.setdefault(1, WINS[side])
    given |= _as_shares(numbers, said)
    rest, lacking = words.keys() - {*usual, *given}, {*WINS} - wins - {*(usual | given).values()}
    if wins and not (rest or {*given.values()} & {*WINS}):
        raise table.error(0, "no choice is one of dataset.first_wins or dataset.second_wins")
    if wins and lacking and len({*map(_code, rest)}) == 1:
        given |= dict.fromkeys(rest, lacking.pop())
    return given, usual


def _word(table: Table, cell: str) -> Outcome | None:
    if len(selected := re.findall(r'"selected":\s*"(\w*)"', cell)) > 1:  # Label Studio's
        raise CellError("it holds several votes. Export the project as JSON")
    cell, (first, second) = selected[0] if selected else cell, table.mapping.images
    if cell.casefold() in SKIP_WORDS:
        return Outcome.UNANSWERED
    if cell == "=" or (w.key_of(cell) in TIE_WORDS and "." not in cell):
        return Outcome.TIE
    if "." in cell or "/" in cell or flag_number(cell) is not None:
        return None
    word, sides = w.meaning_of(cell), table.mapping.sides
    for outcome, column, side in zip(WINS, (first, second), sides, strict=True):
        heading = table.header[column]
        if w.key_of(cell) == w.key_of(heading) or (table.mapping.tool.name and word == side):
            return outcome
    # A tool writes its columns in any order. Elsewhere, "left" says nothing under image_b,image_a.
    own = any(word in (side, side[0], f"{side}vote", f"model {side}") for side in sides)
    if first < second or table.mapping.tool.name or own:
        return next((WINS[words.index(word)] for words in SIDE_WORDS if word in words), None)
    return None


def _said(table: Table) -> dict[float | str, Outcome]:
    said: dict[float | str, Outcome] = {}
    for option, outcome in OPTIONS.items():
        for value in split_option(getattr(table.options, option), table[table.mapping.values[0]]):
            if said.setdefault(_code(value), outcome) != outcome:
                raise InputError(f"dataset.{option} gives {value!r} a second meaning.")
    return said


def _as_shares(numbers: dict[str, float], said: dict[float | str, Outcome]) -> Meanings:
    """Numbers from 0 to 1 are shares of voters, if those two are the only wins."""
    ends = {(code, outcome) for code, outcome in said.items() if outcome in WINS or code in (0, 1)}
    for one, zero in (WINS, WINS[::-1]):
        if ends and ends <= {(1, one), (0, zero)} and all(0 <= n <= 1 for n in numbers.values()):
            sides = {cell: one if n > 0.5 else zero for cell, n in numbers.items() if n != 0.5}
            return {cell: sides.get(cell, Outcome.TIE) for cell in numbers}
    return {}


def _unknown_choices(table: Table, unknown: Counter[str]) -> InputError:
    column = table.mapping.values[0]
    first, second = (table.header[i] for i in table.mapping.images)
    seen = ", ".join(f"{cell!r} in {n:,}" for cell, n in unknown.most_common(MOST_LISTED))
    return table.error(
        table[column].index(next(iter(unknown))),
        f"each of these in {table.header[column]!r} is neither a side, a tie nor an image of its "
        f"row: {seen} rows{', and more' * (len(unknown) > MOST_LISTED)}. Say what they mean, with "
        f"commas between several: --set dataset.first_wins=VALUES where {first!r} won, "
        f"--set dataset.second_wins=VALUES where {second!r} won, --set "
        "dataset.tie=VALUES and --set dataset.unanswered=VALUES. For shares of voters, from 0 to "
        "1, say only what 1 means",
    )


def _code(cell: str) -> float | str:
    return cell.casefold() if (number := flag_number(cell)) is None else number

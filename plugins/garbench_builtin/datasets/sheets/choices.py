"""Reading which of two images won."""

import re
from collections import Counter
from enum import Enum

from garbench import InputError
from garbench_builtin.datasets.sheets import words as w
from garbench_builtin.datasets.sheets.cells import flag_number, split_option
from garbench_builtin.datasets.sheets.names import CellError
from garbench_builtin.datasets.sheets.table import Table

Pairs = list[tuple[int, int]]


class Outcome(Enum):
    """The votes for the first image, for the second, and for a tie."""

    FIRST = (1, 0, 0)
    SECOND = (0, 1, 0)
    TIE = (0, 0, 1)
    UNANSWERED = (0, 0, 0)


Meanings = dict[str, Outcome | None]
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


def read_choices(table: Table, pairs: Pairs) -> list[Outcome]:
    """From a column that holds a side, an image's name, a tie, or a code."""
    cells = table[column := table.mapping.values[0]]
    images_named = {cell: table.names.meanings(cell) for cell in set(cells)}
    words = dict(zip(cells, table.convert(column, lambda cell: _word(table, cell)), strict=True))
    codes = _codes(table, words, pairs, images_named)
    stated = list(map((words | codes).get, cells))
    if all(stated) and not any(images_named.values()):
        return list(filter(None, stated))
    shown = list(zip(*(table[i] for i in table.mapping.images), strict=True))
    named = [
        [WINS[written.index(cell)]]
        if cell in written
        else [WINS[side] for side in (0, 1) if pair[side] in images_named[cell]]
        for cell, written, pair in zip(cells, shown, pairs, strict=True)
    ]
    rows = zip(cells, stated, named, strict=True)
    if unknown := Counter(c for c, known, sides in rows if not known and (c in codes or not sides)):
        raise _unknown_choices(table, unknown)
    # Where a choice is both a side and a file, the other rows show which is meant.
    by_side = any(one in WINS and not other for one, other in zip(stated, named, strict=True))
    by_file = {cell for cell, outcome in zip(cells, stated, strict=True) if outcome is None}
    stems, outcomes = any("." not in cell for cell in by_file), []
    said = codes if (table.options.first_wins, table.options.second_wins) != (None, None) else {}
    for row, (cell, outcome, sides) in enumerate(zip(cells, stated, named, strict=True)):
        if outcome is None:
            if sides[1:] and pairs[row][0] != pairs[row][1]:
                raise table.error(row, f"the choice {cell!r} could be either image of this row")
            outcome = sides[0]
        elif sides and outcome not in sides and not (cell in codes and outcome not in WINS):
            # Under image_a,image_b, the choice "a" is the column even beside a file a.png.
            own = by_side or w.key_of(cell) in table.mapping.sides
            as_side = not by_file and (cell in codes or (own and cell not in shown[row]))
            if outcome in WINS and stems and not (by_side or sides[1:] or cell in said):
                outcome = sides[0]
            elif not (as_side or cell in said):
                cause = f"the choice {cell!r} is also the name of an image in this row"
                raise table.error(row, f"{cause}. Write the chosen file's name, with its extension")
        outcomes.append(outcome)
    return outcomes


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


def _codes(
    table: Table, words: Meanings, pairs: Pairs, images_named: dict[str, set[int]]
) -> Meanings:
    """What the options or the header make of each cell. `None` for one that they must explain."""
    said, column, sides = _said(table), table.mapping.values[0], table.mapping.sides
    codes: Meanings = {cell: said[_code(cell)] for cell in words if _code(cell) in said}
    numbers = {c: n for c in words if c not in codes and (n := flag_number(c)) is not None}
    wins, known = {*said.values()} & {*WINS}, words | codes
    won = {_code(cell): outcome for cell, outcome in known.items() if outcome in WINS}
    # The usual words mislead after first_wins=b, or where "a" and "l" are the two keys pressed.
    one_side = len(won) > len({*won.values()}) == 1 and (wins or all(known.values()))
    if one_side or any({words[cell], codes[cell]} == {*WINS} for cell in codes):
        codes = {cell: None for cell in words if words[cell] in WINS} | codes
    if not wins:
        rows, found = zip(table[column], pairs, strict=True), {*numbers.values()}
        is_name = [not images_named[c].isdisjoint(pair) for c, pair in rows if c in numbers]
        # Most rather than all, so that a mistyped name is reported as that.
        if found - CODES and sum(is_name) > len(is_name) / 2:
            return codes
        if sides == ("1", "2") and {2} <= found <= {1, 2} and not all(is_name):
            return codes | {cell: WINS[number == 2] for cell, number in numbers.items()}
        if (side := w.labelled_side(w.meaning_of(table.header[column]), sides)) is not None:
            said.setdefault(1, WINS[side])
    codes |= _as_shares(numbers, said)
    known = words | codes
    rest, lacking = [cell for cell in known if not known[cell]], {*WINS} - wins - {*known.values()}
    if wins and lacking and len({*map(_code, rest)}) == 1:
        codes |= dict.fromkeys(rest, lacking.pop())
    if wins and not (rest or {*codes.values()} & {*WINS}):
        raise table.error(0, "no choice is one of dataset.first_wins or dataset.second_wins")
    return codes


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
    return dict.fromkeys(numbers)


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

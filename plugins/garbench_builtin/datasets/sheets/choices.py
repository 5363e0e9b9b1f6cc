"""Reading which of two images won."""

import re
from enum import Enum

from garbench_builtin.datasets.sheets import words as w
from garbench_builtin.datasets.sheets.cells import flag_number
from garbench_builtin.datasets.sheets.names import CellError
from garbench_builtin.datasets.sheets.table import Table, setting

Pairs = list[tuple[int, int]]
Tally = tuple[int, int, int]
"""The votes for the first image, for the second, and for a tie."""


class Outcome(Enum):
    FIRST = (1, 0, 0)
    SECOND = (0, 1, 0)
    TIE = (0, 0, 1)
    UNANSWERED = (0, 0, 0)


WINS = (Outcome.FIRST, Outcome.SECOND)
TIE_WORDS = {"tie", "tied", "draw", "equal", "same", "both", "neither", "no preference"}
TIE_WORDS |= {"both good", "both bad", "tie bothbad"}
SKIP_WORDS = w.MISSING | {"skip", "skipped", "[]"}
SIDE_WORDS = (("left", "right"), ("l", "r"), ("a", "b"), ("first", "second"))
# Numbers that people use for sides and ties. Any other can only be an image's name.
CODES = {-1, 0, 0.5, 1, 2, 3}


def read_choices(table: Table, pairs: Pairs) -> list[Outcome]:
    """From a column that holds a side, an image's name, a tie, or a code."""
    cells = table[column := table.mapping.values[0]]
    images_named = {cell: table.names.meanings(cell) for cell in set(cells)}
    codes = _codes(table, pairs, images_named)
    stated = table.convert(column, lambda cell: codes.get(cell) or _word(table, cell))
    if all(stated) and not any(images_named.values()):
        return list(filter(None, stated))
    shown = list(zip(*(table[i] for i in table.mapping.images), strict=True))
    named = [
        [WINS[written.index(cell)]]
        if cell in written
        else [WINS[side] for side in (0, 1) if pair[side] in images_named[cell]]
        for cell, written, pair in zip(cells, shown, pairs, strict=True)
    ]
    # Where a choice is both a side and a file, the other rows show which is meant.
    by_side = any(one in WINS and not other for one, other in zip(stated, named, strict=True))
    by_file = {cell for cell, outcome in zip(cells, stated, strict=True) if outcome is None}
    outcomes = []
    for row, (cell, outcome, sides) in enumerate(zip(cells, stated, named, strict=True)):
        if outcome is None:
            if not sides or (sides[1:] and pairs[row][0] != pairs[row][1]):
                cause = (
                    "could be either image" if sides else "is neither a side, a tie nor an image"
                )
                way_out = f"If it means the first image, add {setting('first_wins', cell)}"
                raise table.error(row, f"the choice {cell!r} {cause} of this row. {way_out}")
            outcome = sides[0]
        elif sides and outcome not in sides and not (cell in codes and outcome not in WINS):
            # Under image_a,image_b, the choice "a" is the column even beside a file a.png.
            own = by_side or w.key_of(cell) in table.mapping.sides
            as_side = not by_file and (cell in codes or (own and cell not in shown[row]))
            if cell in codes and table.options.first_wins is not None:
                pass
            elif (
                outcome in WINS
                and not (by_side or sides[1:])
                and any("." not in c for c in by_file)
            ):
                outcome = sides[0]
            elif not as_side:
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
    for words in (words for words in SIDE_WORDS if word in words):
        # A tool writes its columns in any order, so there only their names count.
        if (
            first > second
            and not table.mapping.tool.name
            and word[0] not in (side[0] for side in sides)
        ):
            raise CellError(
                f"{cell!r} could be either image, as {table.header[second]!r} stands before "
                f"{table.header[first]!r}. Name them with dataset.left and dataset.right"
            )
        return WINS[words.index(word)]
    return None


def _codes(table: Table, pairs: Pairs, images_named: dict[str, set[int]]) -> dict[str, Outcome]:
    """What each number, or each word that an option explains, means. Nothing, if they are names."""
    cells, options = table[table.mapping.values[0]], table.options
    first_wins, tie = (
        _code(option) if isinstance(option, str) else option
        for option in (options.first_wins, options.tie)
    )
    codes = {
        cell: code
        for cell in dict.fromkeys(cells)
        if not isinstance(code := _code(cell), str)
        or code in (first_wins, tie)
        or (isinstance(first_wins, str) and _word(table, cell) in (None, *WINS))
    }
    sides = set(codes.values()) - {tie}
    if (
        first_wins is not None
        and first_wins not in sides
        and (not sides or isinstance(first_wins, str))
    ):
        kind = repr(first_wins) if isinstance(first_wins, str) else "a number"
        raise table.error(0, f"dataset.first_wins is set, but no choice is {kind}")
    if first_wins is None:
        rows = zip(cells, pairs, strict=True)
        is_name = (
            [not images_named[c].isdisjoint(pair) for c, pair in rows if c in codes]
            if sides
            else []
        )
        # Most rather than all, so that a mistyped name is reported as that.
        if not sides or (sides - CODES and sum(is_name) > len(is_name) / 2):
            return {cell: Outcome.TIE for cell, code in codes.items() if code == tie}
        if table.mapping.sides != ("1", "2") or not {2} <= sides <= {1, 2} or all(is_name):
            cell, first = next(iter(codes)), table.header[table.mapping.images[0]]
            likely = sorted(sides - {0.5})[:3] if len(sides - {0.5}) > 1 else [0, 1]
            raise table.error(
                cells.index(cell),
                f"the choice {cell!r} could mean either image. Say which value of "
                f"{table.header[table.mapping.values[0]]!r} means {first!r}: "
                + " or ".join(setting("first_wins", f"{number:g}") for number in likely),
            )
        first_wins = 1  # the numbers are those of the columns: image_1 and image_2
    if tie is None and sides <= {0, 0.5, 1}:
        tie = 0.5
    if tie == first_wins or len(sides - {first_wins, tie}) > 1:
        raise table.error(
            cells.index(list(codes)[-1]),
            f"the choices are {', '.join(sorted(codes)[:6])}. One must be dataset.first_wins, one "
            "the second image's win, and any third a tie: name that with --set dataset.tie=VALUE",
        )
    outcomes = {first_wins: Outcome.FIRST, tie: Outcome.TIE}
    return {cell: outcomes.get(code, Outcome.SECOND) for cell, code in codes.items()}


def _code(cell: str) -> float | str:
    return cell.casefold() if (number := flag_number(cell)) is None else number

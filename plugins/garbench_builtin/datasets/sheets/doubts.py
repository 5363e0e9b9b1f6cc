"""Refusing a sheet whose meaning may depend on the columns that play no part."""

import re

from garbench_builtin.datasets.sheets import words as w
from garbench_builtin.datasets.sheets.cells import plain_number, split_ranking
from garbench_builtin.datasets.sheets.mapping import Shape
from garbench_builtin.datasets.sheets.rows import open_columns
from garbench_builtin.datasets.sheets.table import Table, setting

ROWS_SAMPLED = 1000
# A name of these words alone, with one of the first kind, may say how much a row counts.
WEIGHTS = {"count", "counts", "weight", "weights", "votes", "wins", "frequency", "freq", "times"}
WEIGHTS |= {"n", "tally"}
QUALIFIERS = {"num", "number", "of", "for", "total", "vote", "sample", "row", "pair", "raters"}
QUALIFIERS |= {"ratings", "rating"} | w.PAIR_COLUMNS | w.WINNERS | w.LOSERS


def refuse_doubts(table: Table) -> None:
    used = {_unnumbered(table.header[i]): table.header[i] for i in table.mapping.columns}
    for column in open_columns(table):
        name = table.header[column]
        words, stem = set(w.meaning_of(name).split()) - QUALIFIERS, _unnumbered(name)
        if (
            stem
            and stem != w.key_of(name)
            and stem in used
            and w.meaning_of(name) not in table.mapping.sides
        ):
            cause = f"the column {name!r} seems to hold more of what {used[stem]!r} holds"
            raise table.error(0, f"{cause}. Give each vote a row, or {setting('ignore', name)}")
        if words and words <= WEIGHTS and table.mapping.shape != Shape.TALLIES:
            _refuse_weights(table, column)
    if table.mapping.shape in (Shape.WINNER_LOSER, Shape.RANK_COLUMNS, Shape.RANKING_CELL):
        _refuse_positions(table)


def refuse_open_quotes(table: Table) -> None:
    """Two stray quotes make a valid cell of the rows between them, so look for images in it."""
    mark = table.grid.delimiter
    least = 1 if table.mapping.shape in (Shape.SCORES, Shape.RANK_ROWS) else 2
    for column in {*table.unused, *table.mapping.annotator} if mark else ():
        for cell in (cell for cell in table.cells[column].unique() if "\n" in cell):
            for line in f"{str(mark) * column}{cell}".split("\n"):
                cells = dict(enumerate(map(str.strip, line.split(mark))))
                written = _names_in(table, [cells.get(i, "") for i in table.mapping.images])
                if len(cells) >= least - (table.mapping.shape == Shape.RANKING_CELL) and (
                    sum(bool(table.names.meanings(name)) for name in written) >= least
                ):
                    cause = "a quoted cell runs on over the rows below. Close its quote"
                    raise table.error(table[column].index(cell), cause)


def _unnumbered(name: str) -> str:
    """`score` for `score_2`, `2nd score` and `score_rater2`."""
    number = rf"\b(?:(?:{'|'.join(w.RATERS)}) )?\d+(?: (?:st|nd|rd|th)\b)?"
    words = re.sub(number, "", w.key_of(name)).split()
    return " ".join(word for word in words if word not in w.PLACE_OF_WORD)


def _refuse_weights(table: Table, column: int) -> None:
    mapping, name = table.mapping, table.header[column]
    weights = table.convert(column, plain_number)
    # How many votes lie behind an image's only score changes nothing, unless it is none.
    alone = ~table.cells.duplicated([*mapping.images, *mapping.attribute], keep=False)
    alone &= mapping.shape in (Shape.SCORES, Shape.RANK_ROWS) and not mapping.lists
    for row, (weight, harmless) in enumerate(zip(weights, alone, strict=True)):
        if weight == 0 or not (weight == 1 or harmless):
            raise table.error(
                row,
                f"the column {name!r} holds {table[column][row]!r}, but each row counts once. "
                "Write winner,loser,count or left,right,left_votes,right_votes, or add "
                + setting("ignore", name),
            )


def _refuse_positions(table: Table) -> None:
    """In `2 > 1 > 3`, the numbers may be places among the images shown, and not 2.png or 1.png."""
    cause = "it may give positions among the images shown. Write the files' names, with extensions"
    doubtful, settled = [], False
    for row, cells in enumerate(table.cells[:ROWS_SAMPLED].to_numpy().tolist()):
        written = _names_in(table, [cells[i] for i in table.mapping.images])
        if not all(re.fullmatch(r"[1-9]?\d|[a-zA-Z]", name) for name in written):
            settled = True
        elif written:
            places = sorted(int(n) if n.isdecimal() else ord(n.lower()) - 96 for n in written)
            shown = [each for i in open_columns(table) for each in _shown(table, i, cells[i])]
            among = len(shown) > 1 and places[-1] <= len(shown)
            if among and any(
                table.names.meanings(n).isdisjoint(set().union(*shown)) for n in written
            ):
                raise table.error(row, cause)
            counts_up = places[0] <= 1 and places[-1] - places[0] == len(set(places)) - 1
            counts_up &= "".join(written).isdecimal() and len(set(places)) == len(places)
            if among or (counts_up and (table.unused or len(table.names.paths) > len(written))):
                doubtful.append(row)
            else:
                settled = True  # a row that can only hold names
    if doubtful and not settled and (table.unused or len(doubtful) > 1):
        raise table.error(doubtful[0], cause)


def _shown(table: Table, column: int, cell: str) -> list[set[int]]:
    """What each name in a cell could mean, if it names images."""
    meaning = w.meaning_of(table.header[column])
    of_images = meaning in w.PAIR_COLUMNS or meaning.isdecimal() or "candidate" in meaning
    if plain_number(cell) is not None and not of_images:  # more often a rater or a time
        return []
    listed = [cell] if table.names.meanings(cell) else [n for p in split_ranking(cell) for n in p]
    return found if all(found := [table.names.meanings(name) for name in listed]) else []


def _names_in(table: Table, cells: list[str]) -> list[str]:
    if table.mapping.shape == Shape.RANKING_CELL:
        return [name for cell in cells for place in split_ranking(cell) for name in place]
    return [cell for cell in cells if cell.casefold() not in w.MISSING]

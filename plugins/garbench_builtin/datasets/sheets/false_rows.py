"""Refusing rows that would be misread although each of their names fits an image."""

from string import ascii_lowercase

from garbench_builtin.datasets.sheets import words as w
from garbench_builtin.datasets.sheets.cells import plain_number, split_list
from garbench_builtin.datasets.sheets.mapping import IN_ORDER, Shape
from garbench_builtin.datasets.sheets.table import OPEN_QUOTE, Table

ROWS_SAMPLED = 1000
POSITIONS = {str(n): n for n in range(100)} | {c: n for n, c in enumerate(ascii_lowercase, 1)}


def refuse_open_quotes(table: Table) -> None:
    """Two stray quotes make one valid cell of the rows between them, so look for rows in cells."""
    mark, images = table.grid.delimiter, table.mapping.images[:2]
    for column in {*table.unused, *table.mapping.annotator} if mark else ():
        for cell in (cell for cell in table.cells[column].unique() if "\n" in cell):
            for line in f"{str(mark) * column}{cell}".split("\n"):
                cells = line.split(mark)
                if len(cells) > max(1, *images) and all(_images(table, cells[i]) for i in images):
                    raise table.error(table[column].index(cell), OPEN_QUOTE)


def refuse_positions(table: Table) -> None:
    """In `2 > 1 > 3`, the numbers may be places among the images shown, and not 2.png or 1.png."""
    if table.mapping.shape not in (Shape.WINNER_LOSER, *IN_ORDER):
        return
    cause = "it may give positions among the images shown. Write the files' names, with extensions"
    may_be, others = [], table.unexplained
    for row, cells in enumerate(table.cells[:ROWS_SAMPLED].to_numpy().tolist()):
        written = [n.lower() for i in table.mapping.images for n in _names(table, cells[i])]
        if not POSITIONS.keys() >= {*written}:
            may_be.append(False)
        elif places := sorted(POSITIONS[name] for name in written):
            shown = [each for i in others for each in _shown(table, i, cells[i])]
            among = len(shown) >= max(2, places[-1])
            if among and any(
                table.names.meanings(n).isdisjoint(set().union(*shown)) for n in written
            ):
                raise table.error(row, cause)
            counts_up = {*written} == {str(min(places[0], 1) + n) for n in range(len(places))}
            ranks_all = not table.unused and len(table.names.paths) <= len(written)
            may_be.append(among or (counts_up and not ranks_all))
    if may_be and all(may_be) and (table.unused or len(may_be) > 1):
        raise table.error(0, cause)


def _shown(table: Table, column: int, cell: str) -> list[set[int]]:
    """A lone number is more often a rater or a time, unless its header says otherwise."""
    meaning = w.meaning_of(table.header[column])
    of_images = meaning in w.PAIR_COLUMNS or meaning.isdecimal() or "candidate" in meaning
    return _images(table, cell) if of_images or plain_number(cell) is None else []


def _images(table: Table, cell: str) -> list[set[int]]:
    """What each name in a cell could mean, if all are images."""
    found = [table.names.meanings(name) for name in _names(table, cell.strip())]
    return found if all(found) else []


def _names(table: Table, cell: str) -> list[str]:
    return [cell] if table.names.meanings(cell) else split_list(cell)

"""The shapes that rank or score images."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from garbench_builtin.datasets.sheets.cells import (
    plain_number,
    read_numbers,
    split_list,
    split_ranking,
)
from garbench_builtin.datasets.sheets.mapping import HIGHER_IS_BETTER, Shape
from garbench_builtin.datasets.sheets.names import CellError
from garbench_builtin.datasets.sheets.pairs import read_images
from garbench_builtin.datasets.sheets.table import Table
from garbench_builtin.datasets.sheets.votes import Ballot
from garbench_builtin.datasets.sheets.words import MISSING


def read_rank_columns(table: Table) -> Iterable[Ballot]:
    def read(cell: str) -> list[int]:
        return [] if cell.casefold() in MISSING else [table.names.find(cell)]

    columns = [table.convert(column, read) for column in table.mapping.images]
    return enumerate(list(filter(None, places)) for places in zip(*columns, strict=True))


def read_ranking_cells(table: Table) -> Iterable[Ballot]:
    def read(cell: str) -> list[list[int]]:
        return [list(map(table.names.find, place)) for place in split_ranking(cell) if place]

    return enumerate(table.convert(table.mapping.images[0], read))


def read_listed(table: Table) -> Iterator[Ballot]:
    def read(cell: str) -> list[float]:
        items = split_list(cell)
        numbers = [math.nan if item.casefold() in MISSING else plain_number(item) for item in items]
        if None in numbers:
            raise CellError(f"{cell!r} is not a list of numbers")
        return [sign * (number or 0) for number in numbers]

    sign = -1 if table.mapping.meanings[table.mapping.values[0]] in HIGHER_IS_BETTER else 1
    values = table.convert(table.mapping.values[0], read)
    for (row, listed), ranks in zip(read_ranking_cells(table), values, strict=True):
        images = [image for place in listed for image in place]
        if ranks and len(images) != len(ranks):
            raise table.error(row, f"it lists {len(images)} images beside {len(ranks)} values")
        yield row, [[images[i] for i in tied] for tied in _places(range(len(ranks)), ranks)]


def read_rank_rows(table: Table, attributes: list[str]) -> Iterator[Ballot]:
    def label(cell: str) -> str:
        if cell.casefold() in MISSING - {"na", "none"}:  # which may be a rater or a condition
            raise CellError("nothing says which list this row belongs to")
        return unicodedata.normalize("NFKC", cell)

    mapping, rows_of_list = table.mapping, defaultdict(list)
    images, ranks = read_images(table, mapping.images[0]), read_numbers(table, mapping.values[0])
    labels = [table.convert(column, label) for column in mapping.lists]
    for row, key in enumerate(zip(attributes, *labels, strict=True)):
        if math.isnan(ranks[row]):
            yield row, []
        else:
            rows_of_list[key].append(row)
    for rows in rows_of_list.values():
        yield rows[0], [[images[row] for row in tied] for tied in _places(rows, ranks)]


def read_scores(table: Table, attributes: list[str]) -> Iterator[tuple[int, int, float]]:
    """Each row's number, image and score."""
    mapping, ranked = table.mapping, set[tuple[str, int]]()
    images, values = read_images(table, mapping.images[0]), read_numbers(table, mapping.values[0])
    for row, (attribute, image, value) in enumerate(zip(attributes, images, values, strict=True)):
        if mapping.shape == Shape.RANK_ROWS and not math.isnan(value):
            if (attribute, image) in ranked:
                raise table.error(row, "this seems to be a second ranking. Name dataset.list")
            ranked.add((attribute, image))
            value = -value
        yield row, image, value


def _places(entries: Iterable[int], ranks: list[float]) -> list[list[int]]:
    """The entries by rank, lowest first, without those that have none."""
    ranked = sorted((i for i in entries if not math.isnan(ranks[i])), key=ranks.__getitem__)
    return [list(tied) for _, tied in groupby(ranked, ranks.__getitem__)]

"""Turning a table of any shape into the votes on each attribute."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby

from garbench import InputError
from garbench_builtin.datasets.sheets import unread
from garbench_builtin.datasets.sheets.choices import (
    Outcome,
    read_choices,
    read_labels,
    read_overrulings,
)
from garbench_builtin.datasets.sheets.header import Shape
from garbench_builtin.datasets.sheets.names import Names
from garbench_builtin.datasets.sheets.numbers import MISSING, read_numbers
from garbench_builtin.datasets.sheets.options import SheetOptions
from garbench_builtin.datasets.sheets.rankings import split_ranking
from garbench_builtin.datasets.sheets.table import CellError, Table
from garbench_builtin.datasets.sheets.text import MAX_ROWS
from garbench_builtin.datasets.sheets.votes import Votes

DEFAULT_ATTRIBUTE = "preference"


def read_votes(table: Table, names: Names, options: SheetOptions) -> dict[str, Votes]:
    """The votes on each attribute, in order of first mention."""
    if table.layout.shape != Shape.CHOICE and (options.first_wins, options.tie) != (None, None):
        raise InputError(
            f"{table.source} has the shape '{table.layout.shape}', to which dataset.first_wins "
            "and dataset.tie do not apply. Leave them out."
        )
    unread.check_quotes(table, names)
    unread.check_weights(table)
    unread.check_positions(table, names)
    attributes = _attributes(table)
    votes = {attribute: Votes() for attribute in dict.fromkeys(attributes)}
    reader = _Reader(table, names, options, [votes[attribute] for attribute in attributes])
    match table.layout.shape:
        case Shape.WINNER_LOSER | Shape.CHOICE | Shape.LABEL:
            reader.pairs()
        case Shape.RANK_COLUMNS:
            reader.rank_columns()
        case Shape.RANKING_CELL:
            reader.ranking_cells()
        case Shape.RANK_ROWS if table.layout.lists:
            reader.rank_rows()
        case Shape.RANK_ROWS:
            reader.one_ranking()
        case Shape.SCORES:
            reader.scores()
    return votes


def _attributes(table: Table) -> list[str]:
    if table.layout.attribute is None:
        return [DEFAULT_ATTRIBUTE] * len(table)
    first_spelling: dict[str, str] = {}

    def read(cell: str) -> str:
        name = " ".join(unicodedata.normalize("NFKC", cell).split()).rstrip(".")
        if not name:
            raise CellError("the attribute is missing")
        if "," in name:
            raise CellError(f"{name!r} has a comma, at which --attr splits. Rename it")
        if name.casefold().startswith("not-"):
            raise CellError(f"{name!r} begins with 'not-', by which --attr reverses. Rename it")
        return first_spelling.setdefault(name.casefold(), name)

    return table.convert(table.layout.attribute, read)


class _Reader:
    """Adds each row to its attribute's votes, with a method for each shape."""

    def __init__(self, table: Table, names: Names, options: SheetOptions, votes: list[Votes]):
        self.table, self.layout, self.names, self.options = table, table.layout, names, options
        self.votes_of_row = votes

    def pairs(self) -> None:
        table, layout = self.table, self.layout
        pairs = list(zip(*map(self._images, layout.images), strict=True))
        overruled = read_overrulings(table)
        if layout.shape == Shape.LABEL:
            outcomes = read_labels(table, overruled)
        elif layout.shape == Shape.CHOICE:
            outcomes = read_choices(table, pairs, self.names, self.options)
        else:
            outcomes = [Outcome.FIRST] * len(table)
        for row, count in enumerate(self._counts()):
            votes, (first, second) = self.votes_of_row[row], pairs[row]
            outcome = overruled.get(row, outcomes[row])
            if outcome is Outcome.UNANSWERED or not count:
                votes.unanswered += 1
                continue
            if outcome is Outcome.SECOND:
                first, second = second, first
            for _ in range(count):
                votes.add_pair(first, second, tie=outcome is Outcome.TIE)

    def rank_columns(self) -> None:
        def read(cell: str) -> list[int]:
            return [] if cell.casefold() in MISSING else [self.names.find(cell)]

        columns = [self.table.convert(column, read) for column in self.layout.images]
        for row, places in enumerate(zip(*columns, strict=True)):
            self._add_ranking(row, places)

    def ranking_cells(self) -> None:
        for row, cell in enumerate(self.table.columns[self.layout.images[0]]):
            try:
                places = [list(map(self.names.find, place)) for place in split_ranking(cell)]
            except CellError as error:
                raise self.table.error(row, error) from error
            self._add_ranking(row, places)

    def rank_rows(self) -> None:
        images, ranks = self._images(self.layout.images[0]), self._values()
        labels = [self.table.convert(column, _list_label) for column in self.layout.lists]
        rows_of_list = defaultdict(list)
        for row, label in enumerate(zip(*labels, strict=True)):
            if math.isnan(ranks[row]):
                self.votes_of_row[row].unanswered += 1
            else:
                rows_of_list[id(self.votes_of_row[row]), label].append(row)
        for rows in rows_of_list.values():
            by_rank = groupby(sorted(rows, key=ranks.__getitem__), ranks.__getitem__)
            places = [list(tied) for _, tied in by_rank]
            for tied in places:
                unread.check_repeated_rank(self.table, tied)
            self._add_ranking(rows[0], [[images[row] for row in tied] for tied in places])

    def one_ranking(self) -> None:
        """A ranking of everything is a score, with the lowest rank best."""
        images, ranks = self._images(self.layout.images[0]), self._values()
        ranks_given = set()
        for row, (votes, image) in enumerate(zip(self.votes_of_row, images, strict=True)):
            # Equal ranks are ties, unless some other column may be telling lists apart.
            restarts = (id(votes), ranks[row]) in ranks_given and self.table.ignored
            if image in votes.scores or (restarts and not math.isnan(ranks[row])):
                cause = "this seems to be a second ranking. Number them in a column called 'list'"
                raise self.table.error(row, cause)
            ranks_given.add((id(votes), ranks[row]))
            votes.add_score(image, -ranks[row])

    def scores(self) -> None:
        images, scores = self._images(self.layout.images[0]), self._values()
        for votes, image, score in zip(self.votes_of_row, images, scores, strict=True):
            votes.add_score(image, score)

    def _images(self, column: int) -> list[int]:
        return self.table.convert(column, self.names.find)

    def _counts(self) -> list[int]:
        """How many votes each row stands for."""
        if self.layout.count is None:
            return [1] * len(self.table)
        counts = self.table.convert(self.layout.count, _count)
        if sum(counts) > MAX_ROWS:
            cause = f"the counts add up to more than the limit of {MAX_ROWS:,}. Scale them down"
            raise self.table.error(counts.index(max(counts)), cause)
        return counts

    def _values(self) -> list[float]:
        return read_numbers(self.table, self.layout.values[0], self.options.decimal)

    def _add_ranking(self, row: int, all_places: Iterable[list[int]]) -> None:
        votes, places = self.votes_of_row[row], [place for place in all_places if place]
        images = [image for place in places for image in place]
        if len(images) < 2:
            votes.unanswered += 1
        elif len(set(images)) == 1:
            votes.self_comparisons += 1
        elif len(set(images)) < len(images):
            twice = self.names.paths[Counter(images).most_common(1)[0][0]]
            raise self.table.error(row, f"this ranking holds {twice!r} twice")
        elif len(places) < len(images) and self._too_many_pairs(votes, len(images)):
            cause = f"rankings with ties make more than the limit of {MAX_ROWS:,} pairs"
            raise self.table.error(row, f"{cause}. Give image,score instead")
        else:
            votes.add_ranking(places)

    @staticmethod
    def _too_many_pairs(votes: Votes, length: int) -> bool:
        return len(votes.rankings) + len(votes.ties) + math.comb(length, 2) > MAX_ROWS


def _count(cell: str) -> int:
    if match := re.fullmatch(r"(\d{1,18})(?:[.,]00?)?", cell):
        return int(match[1])
    raise CellError(f"{cell!r} is not a number of votes. Write a whole number, in digits alone")


def _list_label(cell: str) -> str:
    if not cell:
        raise CellError("nothing says which list this row belongs to")
    return cell

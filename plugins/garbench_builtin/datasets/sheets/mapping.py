"""Which column plays which part."""

from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum

from garbench_builtin.datasets.sheets import words as w
from garbench_builtin.datasets.sheets.names import CellError
from garbench_builtin.datasets.sheets.options import SheetOptions
from garbench_builtin.datasets.sheets.tools import NO_TOOL, Tool, tool_of

Columns = tuple[int, ...]
# The options that name a column, each with the meanings that no other column then has.
PARTS: dict[str, Collection[str]] = {
    **dict.fromkeys(("left", "right"), w.PAIR_COLUMNS),
    **{"choice": w.CHOICES, "left_votes": (), "right_votes": (), "winner": w.WINNERS},
    **{"loser": w.LOSERS, "ranking": w.RANKINGS, "image": {"image"}, "rank": w.RANKS},
    **{"score": w.SCORES, "list": (), "attribute": w.ATTRIBUTES, "annotator": w.RATERS},
}
MODIFIERS = w.ATTRIBUTES | w.LISTS | w.RATERS | w.TIES | w.SKIPS | w.ANSWERED | w.COUNTS


class Shape(StrEnum):
    WINNER_LOSER = "winner and loser"
    CHOICE = "two images and a choice"
    LABEL = "two images and a label"
    TALLIES = "two images and their votes"
    RANK_COLUMNS = "ranked lists, one column a place"
    RANKING_CELL = "ranked lists, one cell a list"
    RANK_ROWS = "ranked lists, one row an image"
    LISTED = "a list of images beside a list of values"
    SCORES = "scores"


Form = tuple[Shape, list[set[str]], list[set[str]]]
"""A shape, and what each of its columns of images and of values may mean."""

SIDED = (Shape.CHOICE, Shape.LABEL, Shape.TALLIES)
PAIRED = (Shape.WINNER_LOSER, *SIDED)
IN_ORDER = (Shape.RANK_COLUMNS, Shape.RANKING_CELL)
RANKED = (*IN_ORDER, Shape.RANK_ROWS, Shape.LISTED)
BETWEEN = {"middle", "second", "third"}  # places between `best` and `worst`
HIGHER_IS_BETTER = w.SCORES | {"scores"}
MORE_THAN_TWO = "shows more than two images. Write a winner,loser row for each image that lost"
# Shapes, the meanings that would change what they say, and why.
CONFLICTS: list[tuple[Collection[Shape], set[str], str]] = [
    (SIDED, {"c", "third", "3"}, MORE_THAN_TWO),
    ([Shape.WINNER_LOSER], w.CHOICES - w.WINNERS, "may overrule the winner"),
    (IN_ORDER, w.PAIR_COLUMNS - {"first", "second"}, "may hold images. Use list,image,rank"),
    (RANKED, w.TIES, "does not say which images are tied. Write 'a = b', or equal ranks"),
    ([Shape.LISTED], {"ranking"}, "may hold each image's rank (dataset.rank), or its position"),
]


class Mapping:
    """The columns of a shape, by their positions. An ambiguous header is a `CellError`."""

    def __init__(
        self, names: Sequence[str], meanings: Sequence[str], tool: Tool, form: Form
    ) -> None:
        self.names, self.meanings, self.tool = names, meanings, tool
        self.shape, images, values = form
        self._refuse_conflicts()
        self.images = tuple(map(self._image, images))
        """The first image's, then the second's; for winners and ranks, best first."""
        self.values: Columns = sum(map(self._one, values), ())
        """The choice, labels, tallies, rank or score; or how many votes a winner's row has."""
        self.lists = self._every(w.LISTS) if self.shape == Shape.RANK_ROWS else ()
        """Those that together say which list a row belongs to."""
        self.flags = self._every(w.TIES | w.SKIPS | w.ANSWERED) if self.shape in PAIRED else ()
        """Those that make a pair a tie, or say whether it was answered."""
        self.attribute, self.annotator = self._one(w.ATTRIBUTES), self._every(w.RATERS)[:1]

    @property
    def columns(self) -> list[int]:
        parts = self.images + self.values + self.lists + self.attribute + self.annotator
        return sorted({*parts, *self.flags})

    @property
    def has_scores(self) -> bool:
        """One ranking of everything is a score too."""
        return self.shape in (Shape.SCORES, Shape.RANK_ROWS) and not self.lists

    @property
    def sides(self) -> tuple[str, ...]:
        return tuple(self.meanings[column] for column in self.images)

    def _refuse_conflicts(self) -> None:
        for shapes, meanings, cause in CONFLICTS:
            for column in self._every(meanings) if self.shape in shapes else ():
                raise CellError(f"the column {self.names[column]!r} {cause}")
        if self.shape in SIDED and sum({*sides} <= {*self.meanings} for sides in w.SIDES) > 1:
            raise CellError(f"it {MORE_THAN_TWO}")
        if self.shape == Shape.WINNER_LOSER and "best" in self.meanings and self._every(BETWEEN):
            raise CellError("name a ranking's columns rank_1, rank_2, ..., best first")

    def _every(self, meanings: Collection[str]) -> Columns:
        return tuple(i for i, meaning in enumerate(self.meanings) if meaning in meanings)

    def _one(self, meanings: Collection[str]) -> Columns:
        if len(found := self._every(meanings)) > 1:
            names = " and ".join(repr(self.names[i]) for i in found)
            raise CellError(f"the columns {names} mean the same. Say which counts")
        return found

    def _image(self, meanings: Collection[str]) -> int:
        """The first of the columns that name one image, such as `left_file` and `left_url`."""
        found = self._every(meanings)
        spellings = {w.key_of(self.names[i]) for i in found}
        if len(spellings) < len(found) or len({self.meanings[i] for i in found}) > 1:
            self._one(meanings)
        # An id may be a row's number, which would match the wrong one of numbered files.
        return min(found, key=lambda i: w.key_of(self.names[i]).endswith(("id", "uid")))


def column_named(header: Sequence[str], name: str) -> int | None:
    keys = [w.key_of(each) or None for each in header]
    if name.strip() in header:
        return header.index(name.strip())
    return keys.index(w.key_of(name)) if w.key_of(name) in keys else None


def recognise(header: Sequence[str], below: Sequence[str], options: SheetOptions) -> Mapping | None:
    """What a row says if it is a header. `below` has a cell of each column."""
    parts = {p: column_named(header, name) for p in PARTS if (name := getattr(options, p))}
    if None in parts.values():
        return None
    named = dict.fromkeys((column_named(header, name) for name in options.ignore), "")
    named |= {column: part.replace("_", " ") for part, column in parts.items()}
    overruled = {meaning for part in parts for meaning in PARTS[part]}
    for tool in (tool_of(header), NO_TOOL):
        guessed = [
            "choice" if '"selected"' in cell else tool.meaning_of(name)  # Label Studio's vote
            for name, cell in zip(header, below, strict=True)
        ]
        # Where the options give a whole shape, no other column competes with them.
        for usable in (MODIFIERS - overruled, set(guessed) - overruled):
            meanings = [named.get(i, m if m in usable else "") for i, m in enumerate(guessed)]
            for form in _forms(meanings, below):
                if not any(part.isdisjoint(meanings) for part in form[1] + form[2]):
                    return Mapping(header, meanings, tool, form)
    return None


def _forms(meanings: Sequence[str], below: Sequence[str]) -> Iterator[Form]:
    """In order of precedence: the first whose columns are all there counts."""
    shares = w.SHARES if w.CHOICES.isdisjoint(meanings) else ()  # a choice overrules them
    pairs = [([{left}, {right}], (left, right)) for left, right in w.SIDES]
    for pair, sides in pairs:
        yield Shape.TALLIES, pair, w.about(sides, w.TALLIES)
        labels = w.about(sides, w.LABELS + shares)
        yield from ((Shape.LABEL, pair, given) for given in (labels, labels[:1], labels[1:]))
    yield from ((Shape.WINNER_LOSER, [w.WINNERS, w.LOSERS], count) for count in ([w.COUNTS], []))
    yield from ((Shape.CHOICE, pair, [w.CHOICES]) for pair, _ in pairs)
    places = sorted((place, m) for m in meanings if (place := w.place_of(m)) is not None)
    # `first,second` alone may be the order in which a pair was shown.
    if len(places) > 1 and {meaning for _, meaning in places} != {"first", "second"}:
        if len({place - step for step, (place, _) in enumerate(places)}) > 1:
            raise CellError("a place in the ranking is missing, or is named twice")
        yield Shape.RANK_COLUMNS, [{meaning} for _, meaning in places], []
    listed = {m for m, cell in zip(meanings, below, strict=True) if cell.startswith("[")}
    for values in (w.SCORES, w.RANKS, {"ranks"}, {"scores"}):
        shape = Shape.SCORES if values <= HIGHER_IS_BETTER else Shape.RANK_ROWS
        yield Shape.LISTED if values & listed else shape, [{"image"}], [values]
    yield Shape.RANKING_CELL, [w.RANKINGS], []

"""Which column plays which part."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from garbench_builtin.datasets.sheets import words as w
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


PAIRED = (Shape.WINNER_LOSER, Shape.CHOICE, Shape.LABEL, Shape.TALLIES)


class AmbiguousHeaderError(Exception):
    """The columns can be read in more than one way."""


@dataclass(frozen=True)
class Mapping:
    """By the columns' positions."""

    shape: Shape
    images: Columns
    """The first image's, then the second's; for winners and ranks, best first."""
    values: Columns = ()
    """The choice, labels, tallies, rank or score; or how many votes a winner's row stands for."""
    lists: Columns = ()
    """Those that together say which list a row belongs to."""
    attribute: Columns = ()
    annotator: Columns = ()
    flags: Columns = ()
    """Those that make a pair a tie, or say whether it was answered."""
    meanings: Sequence[str] = ()
    tool: Tool = NO_TOOL

    @property
    def columns(self) -> list[int]:
        parts = self.images + self.values + self.lists + self.attribute + self.annotator
        return sorted({*parts, *self.flags})

    @property
    def sides(self) -> tuple[str, ...]:
        return tuple(self.meanings[column] for column in self.images)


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
    named = {column: part.replace("_", " ") for part, column in parts.items()}
    overruled = {meaning for part in parts for meaning in PARTS[part]}
    ignored = {column_named(header, name) for name in options.ignore}
    for tool in (tool_of(header), NO_TOOL):
        guessed = [
            "choice" if '"selected"' in cell else tool.meaning_of(name)  # Label Studio's vote
            for name, cell in zip(header, below, strict=True)
        ]
        if guessed.count("choice") > 1 and tool is not NO_TOOL:  # the rest may be comments
            guessed = [
                "" if meaning == "choice" and cell.casefold() in w.MISSING else meaning
                for meaning, cell in zip(guessed, below, strict=True)
            ]
        # Where the options give a whole shape, no other column competes with them.
        for usable in (MODIFIERS - overruled, set(guessed) - overruled):
            meanings = [
                named.get(i, meaning if meaning in usable and i not in ignored else "")
                for i, meaning in enumerate(guessed)
            ]
            if found := _Header(header, below, meanings).mapping():
                return replace(found, tool=tool)
    return None


@dataclass(frozen=True)
class _Header:
    names: Sequence[str]
    below: Sequence[str]
    meanings: Sequence[str]

    def mapping(self) -> Mapping | None:
        found = self.pair() or self.winner_loser() or self.places() or self.one_image()
        # Beside columns of images, a ranking may hold their positions and not their names.
        if not found and (ranking := self.one(w.RANKINGS)) and not self.every(w.PAIR_COLUMNS):
            found = Mapping(Shape.RANKING_CELL, ranking)
        if not found:
            return None
        if (ties := self.every(w.TIES)) and found.shape not in (*PAIRED, Shape.SCORES):
            raise AmbiguousHeaderError(
                f"the column {self.names[ties[0]]!r} does not say which images are tied. Remove "
                "it, and write ties as 'a = b' under ranking or as equal ranks"
            )
        return replace(
            found,
            attribute=self.one(w.ATTRIBUTES),
            annotator=self.every(w.RATERS)[:1],
            flags=self.every(w.TIES | w.SKIPS | w.ANSWERED) if found.shape in PAIRED else (),
            meanings=self.meanings,
        )

    def every(self, meanings: Collection[str]) -> Columns:
        return tuple(i for i, meaning in enumerate(self.meanings) if meaning in meanings)

    def one(self, meanings: Collection[str]) -> Columns:
        if len(found := self.every(meanings)) > 1:
            names = " and ".join(repr(self.names[i]) for i in found)
            raise AmbiguousHeaderError(f"the columns {names} mean the same. Say which counts")
        return found

    def image(self, meanings: Collection[str]) -> int:
        """The first of the columns that name one image, such as `left_file` and `left_url`."""
        found = self.every(meanings)
        spellings = {w.key_of(self.names[i]) for i in found}
        if len(spellings) < len(found) or len({self.meanings[i] for i in found}) > 1:
            self.one(meanings)
        # An id may be a row's number, which would match the wrong one of numbered files.
        return min(found, key=lambda i: w.key_of(self.names[i]).endswith(("id", "uid")))

    def pair(self) -> Mapping | None:
        if not (present := [sides for sides in w.SIDES if set(sides) <= set(self.meanings)]):
            return None
        sides = present[0]
        first, second = (self.one({form.format(side) for form in w.TALLIES}) for side in sides)
        forms = w.LABELS if self.every(w.CHOICES) else w.LABELS + w.SHARES
        labels = self.every({form.format(side) for form in forms for side in sides})
        if not (labels or (first and second) or self.every(w.CHOICES)):
            return None
        if len(present) > 1 or self.every({"c", "third", "3"}):
            raise AmbiguousHeaderError(
                "a choice among more than two images cannot be read. Write a winner,loser row for "
                "each image that lost"
            )
        images = tuple(self.image({side}) for side in sides)
        if first and second:
            return Mapping(Shape.TALLIES, images, first + second)
        if labels:
            return Mapping(Shape.LABEL, images, labels)
        if self.every(w.WINNERS) and self.every(w.LOSERS):
            return None
        return Mapping(Shape.CHOICE, images, self.one(w.CHOICES))

    def winner_loser(self) -> Mapping | None:
        if not (self.every(w.WINNERS) and self.every(w.LOSERS)):
            return None
        for column in self.every(w.CHOICES - w.WINNERS):
            raise AmbiguousHeaderError(f"the column {self.names[column]!r} may overrule the winner")
        if self.every({"middle", "second", "third"}) and self.every({"best"}):
            raise AmbiguousHeaderError("name a ranking's columns rank_1, rank_2, ..., best first")
        images = self.image(w.WINNERS), self.image(w.LOSERS)
        return Mapping(Shape.WINNER_LOSER, images, self.one(w.COUNTS))

    def places(self) -> Mapping | None:
        found = enumerate(map(w.place_of, self.meanings))
        places = sorted((place, i) for i, place in found if place is not None)
        # `first,second` alone may be the order in which a pair was shown.
        if len(places) < 2 or {self.meanings[i] for _, i in places} == {"first", "second"}:
            return None
        if len({place - step for step, (place, _) in enumerate(places)}) > 1:
            raise AmbiguousHeaderError("a place in the ranking is missing, or is named twice")
        if self.every(w.PAIR_COLUMNS - {"first", "second"}):
            raise AmbiguousHeaderError("ranks beside images cannot be read. Use list,image,rank")
        return Mapping(Shape.RANK_COLUMNS, tuple(i for _, i in places))

    def one_image(self) -> Mapping | None:
        if not self.every({"image"}):
            return None
        if not (values := self.one(w.SCORES) or self.one(w.RANKS) or self.one({"scores", "ranks"})):
            return None
        image, meaning = self.image({"image"}), self.meanings[values[0]]
        if self.below[values[0]].startswith("["):
            if meaning == "ranking":
                raise AmbiguousHeaderError(
                    f"{self.names[values[0]]!r} may hold each image's rank (dataset.rank), or the "
                    "images' positions from best to worst, which cannot be read"
                )
            return Mapping(Shape.LISTED, (image,), values)
        if meaning in (*w.SCORES, "scores"):
            return Mapping(Shape.SCORES, (image,), values)
        return Mapping(Shape.RANK_ROWS, (image,), values, self.every(w.LISTS))

"""Recognising a sheet's shape from its column names."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum


class Shape(StrEnum):
    WINNER_LOSER = "winner and loser"
    CHOICE = "two images and a choice"
    LABEL = "two images and a label"
    RANK_COLUMNS = "ranked lists, one column a place"
    RANKING_CELL = "ranked lists, one cell a list"
    RANK_ROWS = "ranked lists, one row an image"
    SCORES = "scores"


EXPECTED = (
    "winner,loser; left,right,choice; image_0,image_1,label_0; rank_1,rank_2,...; ranking; "
    "list,image,rank; or image,score"
)

# Words that do not change what a column is: `Winner image` is `winner`, and `image_a` is `a`.
FILLERS = {"image", "images", "img", "photo", "picture", "pic", "jpg", "file", "filename"}
FILLERS |= {"name", "path", "filepath", "url", "id", "uid", "item", "option"}
IMAGE = "image"

SIDES = (("left", "right"), ("a", "b"), ("first", "second"), ("0", "1"), ("1", "2"))
PAIR_COLUMNS = {side for sides in SIDES for side in sides}
WINNERS = {"winner", "chosen", "preferred", "better", "best", "win", "winning"}
LOSERS = {"loser", "rejected", "dispreferred", "worse", "worst", "lose", "losing"}
CHOICES = WINNERS | {"choice", "preference", "vote", "selected", "selection", "pick", "picked"}
CHOICES |= {"label", "answer", "response", "result", "outcome", "decision"}
TIES = {"tie", "tied", "is tie", "draw", "is draw", "ties", "draws", "equal", "is equal"}
TIES |= {"no preference", "neither", "both good", "both bad", "winner tie", "label tie"}
SKIPS = {"skip", "skipped", "is skipped"}
ANSWERED = {"has label", "answered"}
COUNTS = {"count", "vote count", "win count", "frequency", "freq", "times"}
# A name of these words alone, with one of the first kind, may say how much a row counts.
WEIGHT_WORDS = {"count", "counts", "weight", "weights", "votes", "wins", "frequency", "freq"}
WEIGHT_WORDS |= {"times", "n", "tally"}
WEIGHT_QUALIFIERS = {"num", "number", "of", "for", "total", "vote", "sample", "row", "pair"}
WEIGHT_QUALIFIERS |= {"raters", "ratings", "rating"} | PAIR_COLUMNS | WINNERS | LOSERS
RANKINGS = {"ranking", "ranked", "ranked list", "best to worst"}
RANKS = {"rank", "ranking", "place"}
LISTS = {"list", "group", "set", "query", "prompt", "trial", "question", "task", "round"}
RATERS = {"rater", "annotator", "user", "worker", "participant"}
LISTS |= RATERS
SCORES = {"score", "rating", "mos", "elo", "stars", "mean score", "mean rating"}
ATTRIBUTES = {"attribute", "attr", "criterion", "aspect", "dimension"}
ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
PLACE_OF_WORD = {word: place for place, word in enumerate(ORDINALS.split(), 1)}


class AmbiguousHeaderError(Exception):
    """The columns can be read in more than one way."""


@dataclass(frozen=True)
class Layout:
    """Which columns hold what, by position."""

    shape: Shape
    images: tuple[int, ...]
    """The first image's, then the second's; for winners and ranks, best first."""
    values: tuple[int, ...] = ()
    """The choice, labels, rank or score."""
    lists: tuple[int, ...] = ()
    """Those that together say which list a row belongs to."""
    attribute: int | None = None
    ties: tuple[int, ...] = ()
    """Flags that make a pair a tie."""
    skips: tuple[int, ...] = ()
    """Flags that say whether a pair was answered."""
    count: int | None = None
    """How many votes a row stands for."""
    weights: tuple[int, ...] = ()
    """Those that may say how much a row counts, in a way that is not followed."""

    @property
    def columns(self) -> list[int]:
        single = (i for i in (self.attribute, self.count) if i is not None)
        flags = (*self.ties, *self.skips)
        return sorted({*self.images, *self.values, *self.lists, *single, *flags})


def words_of(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def key_of(text: str) -> str:
    """A name without its case and punctuation."""
    return " ".join(words_of(text))


def meaning_of(text: str) -> str:
    """A column's name without its fillers, or `IMAGE` if it has nothing else."""
    words = [word for whole in words_of(text) for word in _unglued(whole)]
    if words == ["id"]:
        return "id"
    if words == ["ranking", "id"]:
        return "list"
    return " ".join(word for word in words if word not in FILLERS) or (IMAGE if words else "")


def _unglued(word: str) -> tuple[str, ...]:
    """`IMAGEA` and `leftimage` have no capital to be split at."""
    glued = re.fullmatch("(image|img)(a|b|left|right|id|name|path)|(left|right)(image|img)", word)
    return tuple(filter(None, glued.groups())) if glued else (word,)


def sides_labelled(label: str, sides: Sequence[str]) -> list[int]:
    """Which of the two sides wins where this column holds 1: `label_0`, or `left_wins`."""
    forms = ("label {}", "{} wins", "{} won")
    return [i for i, side in enumerate(sides) if label in (form.format(side) for form in forms)]


def recognise(header: Sequence[str]) -> Layout | None:
    """The layout that a row describes, if it is a header."""
    columns = _Columns(header)
    readers = (_pair, _winner_loser, _rank_columns, _one_image, _ranking_cell)
    found = next(filter(None, (read(columns) for read in readers)), None)
    if found is None:
        return None
    layout = _with_modifiers(replace(found, attribute=columns.one(ATTRIBUTES)), columns)
    _refuse_siblings(layout, header)
    return layout


class _Columns:
    def __init__(self, header: Sequence[str]) -> None:
        self.header = header
        self.meanings = [meaning_of(name) for name in header]

    def every(self, meanings: Collection[str]) -> tuple[int, ...]:
        return tuple(i for i, meaning in enumerate(self.meanings) if meaning in meanings)

    def one(self, meanings: Collection[str]) -> int | None:
        found = self.every(meanings)
        if len(found) > 1:
            names = " and ".join(repr(self.header[i]) for i in found)
            raise AmbiguousHeaderError(f"the columns {names} mean the same. Rename all but one")
        return found[0] if found else None

    def same_images(self, meaning: str) -> int:
        """The first of the columns that name one image, such as `left_file` and `left_url`."""
        found = self.every({meaning})
        if len({key_of(self.header[i]) for i in found}) < len(found):
            self.one({meaning})
        # An id may be a row's number, which would match the wrong one of numbered files.
        return min(found, key=lambda i: words_of(self.header[i])[-1] in ("id", "uid"))


def _with_modifiers(layout: Layout, columns: _Columns) -> Layout:
    """Add the columns that change what a row says, or how often."""
    ties = columns.every(TIES)
    if layout.shape in (Shape.WINNER_LOSER, Shape.CHOICE, Shape.LABEL):
        layout = replace(layout, ties=ties, skips=columns.every(SKIPS | ANSWERED))
    elif ties and layout.shape != Shape.SCORES:
        raise AmbiguousHeaderError(
            f"the column {columns.header[ties[0]]!r} does not say which images are tied. Remove "
            "it, and write ties as 'a = b' under ranking or as equal ranks under list,image,rank"
        )
    # Beside a choice, a count may be of all who voted, whichever way.
    if layout.shape == Shape.WINNER_LOSER:
        layout = replace(layout, count=columns.one(COUNTS))
    unused = (i for i in range(len(columns.header)) if i not in layout.columns)
    return replace(layout, weights=tuple(i for i in unused if _is_weight(columns.meanings[i])))


def _is_weight(meaning: str) -> bool:
    words = set(meaning.split()) - WEIGHT_QUALIFIERS
    return bool(words) and words <= WEIGHT_WORDS


def _refuse_siblings(layout: Layout, header: Sequence[str]) -> None:
    """`vote_2` beside `vote` holds votes that would be lost."""
    used = {_unnumbered(header[i]): header[i] for i in layout.columns}
    for i, name in enumerate(header):
        stem = _unnumbered(name)
        if i not in layout.columns and stem and stem != key_of(name) and stem in used:
            raise AmbiguousHeaderError(
                f"the column {name!r} seems to hold more of what {used[stem]!r} holds. "
                "Give each vote a row of its own, or remove the column"
            )


def _unnumbered(name: str) -> str:
    """`score` for `score_2`, `2nd score` and `score_rater2`."""
    key = re.sub(rf"\b(?:(?:{'|'.join(RATERS)}) )?\d+(?: (?:st|nd|rd|th)\b)?", "", key_of(name))
    return " ".join(word for word in key.split() if word not in PLACE_OF_WORD)


def _pair(columns: _Columns) -> Layout | None:
    present = [sides for sides in SIDES if set(sides) <= set(columns.meanings)]
    if not present:
        return None
    sides = present[0]
    labels = tuple(i for i, name in enumerate(columns.meanings) if sides_labelled(name, sides))
    if not labels and not columns.every(CHOICES):
        return None
    if len(present) > 1 or columns.every({"c", "third", "3"}):
        raise AmbiguousHeaderError(
            "a choice among more than two images cannot be read. Write a winner,loser row for "
            "each image that lost"
        )
    images = tuple(map(columns.same_images, sides))
    if labels:
        return Layout(Shape.LABEL, images, labels)
    if columns.every(WINNERS) and columns.every(LOSERS):
        return None
    columns.one(CHOICES)
    return Layout(Shape.CHOICE, images, columns.every(CHOICES))


def _winner_loser(columns: _Columns) -> Layout | None:
    if not (columns.every(WINNERS) and columns.every(LOSERS)):
        return None
    if choices := columns.every(CHOICES - WINNERS):
        name = columns.header[choices[0]]
        raise AmbiguousHeaderError(f"the column {name!r} may overrule the winner. Rename it if not")
    images = []
    for meanings in (WINNERS, LOSERS):
        found = {columns.meanings[i] for i in columns.every(meanings)}
        if len(found) > 1:
            columns.one(meanings)
        images.append(columns.same_images(found.pop()))
    if columns.every({"middle", "second", "third"}) and columns.every({"best"}):
        raise AmbiguousHeaderError("name the columns of a ranking rank_1, rank_2, ..., best first")
    return Layout(Shape.WINNER_LOSER, tuple(images))


def _rank_columns(columns: _Columns) -> Layout | None:
    places = sorted(
        (place, i) for i, name in enumerate(columns.meanings) if (place := _place(name)) is not None
    )
    # `first,second` alone may be the order in which a pair was shown.
    if len(places) < 2 or {columns.meanings[i] for _, i in places} == {"first", "second"}:
        return None
    if [place for place, _ in places] != list(range(places[0][0], places[0][0] + len(places))):
        raise AmbiguousHeaderError("a place in the ranking is missing, or is named twice")
    if columns.every(PAIR_COLUMNS - {"first", "second"}):
        raise AmbiguousHeaderError("ranks beside images cannot be read. Use list,image,rank")
    return Layout(Shape.RANK_COLUMNS, tuple(i for _, i in places))


def _place(meaning: str) -> int | None:
    if match := re.fullmatch(r"(?:rank|place) (\d+)|(\d+) (?:st|nd|rd|th)(?: place)?", meaning):
        return int(match[1] or match[2])
    return PLACE_OF_WORD.get(meaning.removesuffix(" place"))


def _one_image(columns: _Columns) -> Layout | None:
    if not columns.every({IMAGE}) or not columns.every(SCORES | RANKS):
        return None
    image = (columns.same_images(IMAGE),)
    if columns.one(SCORES) is not None:
        return Layout(Shape.SCORES, image, columns.every(SCORES))
    columns.one(RANKS)
    return Layout(Shape.RANK_ROWS, image, columns.every(RANKS), columns.every(LISTS))


def _ranking_cell(columns: _Columns) -> Layout | None:
    ranking = columns.one(RANKINGS)
    # Beside columns of images, a ranking may hold their positions and not their names.
    if ranking is None or columns.every(PAIR_COLUMNS):
        return None
    return Layout(Shape.RANKING_CELL, (ranking,))

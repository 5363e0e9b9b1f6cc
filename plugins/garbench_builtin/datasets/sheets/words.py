"""What the words in a header mean."""

import re
import unicodedata

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—"}

# Words that do not change what a column is: `Winner image` is `winner`, and `image_a` is `a`.
FILLERS = {"image", "images", "img", "photo", "picture", "pic", "jpg", "file", "filename"}
FILLERS |= {"name", "path", "filepath", "url", "id", "uid", "item", "option"}

SIDES = (("left", "right"), ("a", "b"), ("first", "second"), ("0", "1"), ("1", "2"))
PAIR_COLUMNS = {side for sides in SIDES for side in sides}
LABELS = ("label {}", "{} wins", "{} won")
SHARES = ("share {}", "{} share", "share for {}", "preference for {}")
TALLIES = ("votes {}", "{} votes", "votes for {}", "wins {}", "count {}", "{} count")
WINNERS = {"winner", "chosen", "preferred", "better", "best", "win", "winning"}
LOSERS = {"loser", "rejected", "dispreferred", "worse", "worst", "lose", "losing"}
CHOICES = WINNERS | {"choice", "preference", "vote", "selected", "selection", "pick", "picked"}
CHOICES |= {"label", "answer", "response", "result", "outcome", "decision"}
TIES = {"tie", "tied", "is tie", "draw", "is draw", "ties", "draws", "equal", "is equal"}
TIES |= {"no preference", "neither", "both good", "both bad", "winner tie", "label tie"}
SKIPS = {"skip", "skipped", "is skipped", "was cancelled"}
ANSWERED = {"has label", "answered"}
COUNTS = {"count", "vote count", "win count", "frequency", "freq", "times"}
RANKINGS = {"ranking", "ranked", "ranked list", "best to worst"}
RANKS = {"rank", "ranking", "place"}
SCORES = {"score", "rating", "mos", "elo", "stars", "mean score", "mean rating"}
ATTRIBUTES = {"attribute", "attr", "criterion", "aspect", "dimension"}
RATERS = {"rater", "annotator", "user", "worker", "participant"}
LISTS = RATERS | {"list", "group", "set", "query", "prompt", "trial", "question", "task", "round"}
RATERS |= {"voter", "observer", "labeler", "labeller", "respondent", "evaluator", "user hash"}
RATERS |= {"username", "prolific pid"}
ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
PLACE_OF_WORD = {word: place for place, word in enumerate(ORDINALS.split(), 1)}


def words_of(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def key_of(text: str) -> str:
    """A name without its case and punctuation."""
    return " ".join(words_of(text))


def meaning_of(text: str) -> str:
    """A column's name without its fillers, or `image` if it has nothing else."""
    glued = r"\b(?:(?:image|img)(a|b|left|right|id|name|path)|(left|right)(?:image|img))\b"
    key = re.sub(glued, r"image \1\2", key_of(text))  # IMAGEA has no capital to be split at
    if key in ("", "id", "ranking id"):
        return "list" if key == "ranking id" else key
    return " ".join(word for word in key.split() if word not in FILLERS) or "image"


def about(sides: tuple[str, ...], forms: tuple[str, ...]) -> list[set[str]]:
    """For each side, what a column of these forms would mean, such as `votes left`."""
    return [{form.format(side) for form in forms} for side in sides]


def labelled_side(meaning: str, sides: tuple[str, ...]) -> int | None:
    """Which image's label or share of the voters a column holds."""
    return next((i for i, of in enumerate(about(sides, LABELS + SHARES)) if meaning in of), None)


def place_of(meaning: str) -> int | None:
    if match := re.fullmatch(r"(?:rank|place) (\d+)|(\d+) (?:st|nd|rd|th)(?: place)?", meaning):
        return int(match[1] or match[2])
    return PLACE_OF_WORD.get(meaning.removesuffix(" place"))

"""Names each row, and each board, by what sets it apart from the others."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from garbench.storage.results import Board, Result

OPTIONS_ROOM, LONGEST_TRAIT = 18, 28  # characters
PUBLISHED = "°"  # follows the name of a row that came with the package


@dataclass
class _Name:
    spell: Callable[[dict[str, str]], str]
    traits: dict[str, str]
    """All that could be said of it, the most telling first."""
    said: set[str]

    def __str__(self) -> str:
        return self.spell({key: text for key, text in self.traits.items() if key in self.said})


def row_names(rows: Sequence[tuple[Result, bool]]) -> list[str]:
    """Given one result of each row, oldest row first, and whether the row is published."""
    names = {
        side: iter(_set_apart([_row_name(*row) for row in rows if row[1] == side]))
        for side in (False, True)
    }
    return [next(names[published]) for _, published in rows]


def board_names(boards: Iterable[Board]) -> dict[str, str]:
    """By key."""
    by_key = {board.key: board for board in sorted(boards, key=lambda board: board.key)}
    return dict(zip(by_key, _set_apart([*map(_board_name, by_key.values())]), strict=True))


def _set_apart(names: Sequence[_Name]) -> list[str]:
    """Names that are alike get the trait that parts them best, and if none does, a number."""
    while True:
        alike = defaultdict(list)
        for name in names:
            alike[str(name)].append(name)
        if not [group for group in alike.values() if _say_more(group)]:
            break
    numbers = {id(n): i for g in alike.values() if len(g) > 1 for i, n in enumerate(g, 1)}
    return [f"{name} #{numbers[id(name)]}" if id(name) in numbers else str(name) for name in names]


def _say_more(group: Sequence[_Name]) -> bool:
    unsaid = [key for name in group for key in name.traits if key not in name.said]
    kinds = {key: len({name.traits.get(key) for name in group}) for key in unsaid}
    if max(kinds.values(), default=1) == 1:
        return False
    for name in group:
        name.said.add(max(kinds, key=kinds.__getitem__))
    return True


def _row_name(result: Result, published: bool) -> _Name:
    parts = filter(None, re.split(r" (?=\w+=)", result.variant))
    options = {f"{part.partition('=')[0]}=": _cut(part) for part in parts}
    said, used = set[str](), 0
    for key, text in options.items() if not (result.trials or published) else ():
        used += len(text) + 1
        if not said or used <= OPTIONS_ROOM:
            said.add(key)
    traits = {"trials": f"{result.trials} trials"} if result.trials else {}
    traits |= options | ({"version": f"v{_cut(result.version)}"} if result.version else {})
    traits |= {"drift": f"at {nats:g} nat{'s' * (nats != 1)}"} if (nats := result.scaled_to) else {}
    return _Name(partial(_spell_row, result, published, set(options)), traits, said)


def _spell_row(result: Result, published: bool, options: set[str], said: dict[str, str]) -> str:
    if published:  # its authors' settings go without saying
        return " ".join([result.method, *said.values()])
    tuning = f" ({said.pop('trials', 'tuned')})" if result.trials else ""
    unsaid = 0 if result.trials else len(options - said.keys())
    words = [result.method, *said.values(), *[f"+{unsaid}"] * bool(unsaid)]
    return " ".join(words) + tuning


def _board_name(board: Board) -> _Name:
    shares = [f"{share:.2g}" for share in board.target_shares or ()]
    traits = {
        "preferences": _cut(board.preferences),
        "target": f"target {', '.join(shares[:3])}" + ", …" * (len(shares) > 3),
        "backbone": _cut(board.backbone),
        "precision": board.precision,
        "steps": f"{board.steps:,} steps",
        "queries": f"{board.queries or 0:,} queries",
        "samples": f"{board.samples:,} samples",
        "batch": f"batch {board.batch_size:,}",
        "ema": f"ema {board.ema:g}",
        "fraction": f"fraction {board.preferred_fraction}",
    }
    unusual = {
        "preferences": "=" in board.preferences,
        "target": bool(shares),
        "queries": board.queries is not None,
        "backbone": "=" in board.backbone,
        "precision": board.precision != "float32",
    }
    if board.queries is None:
        del traits["queries"]
    if not shares:
        del traits["target"]
    if board.preferred_fraction is None:  # the first release did not record it
        del traits["fraction"]
    traits |= {
        role: f"{role} {options.get('name')}"
        for role, options in board.options.items()
        if role not in traits
    }
    for role, options in board.options.items():
        traits |= {f"{role}.{k}": _cut(f"{k}={v}") for k, v in options.items() if k != "name"}
    said = {key for key, applies in unusual.items() if applies}
    if board.official:  # its terms go without saying
        traits, said = {}, set()
    return _Name(lambda said: " · ".join([board.title, *said.values()]), traits, said)


def _cut(text: str) -> str:
    """In the middle, since paths differ at their ends."""
    half = LONGEST_TRAIT // 2
    return text if len(text) <= LONGEST_TRAIT else f"{text[: half - 1]}…{text[-half:]}"

"""The one model of a board that every view renders: its name, its ranked rows and its columns."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

from garbench.core.direction import Direction
from garbench.reporting.boards.differences import Difference
from garbench.reporting.boards.names import board_names
from garbench.reporting.boards.rows import Row, make_rows
from garbench.reporting.boards.significance import Test
from garbench.storage.results import Board, Result
from garbench.storage.rules import (
    ABOVE_CEILING,
    AT_BUDGET,
    BLURRED,
    CEILING,
    CEILING_NOISE,
    POOR,
    SHARP,
    WIN_RATE,
    is_poor,
)

# A row that is this near to perfect can do no better, and those this near to it tie with it.
PERFECT, TIE = 0.98, 0.005


@dataclass(frozen=True)
class Leaderboard:
    board: Board
    name: str
    rows: Sequence[Row]
    """Sound rows, best first; then flagged and failed ones; then the reference rows."""
    columns: dict[str, Direction]
    ranked_by: str
    results: Sequence[Result] = ()
    """What it was made from, oldest first, without the published ones."""
    tie_from: float | None = None
    """If several rows tie at the top of the scale, the least preference that does so."""
    shown: Sequence[Row] = ()
    """The rows that a table lists: all, unless the user chose some."""
    chosen_columns: Sequence[str] | None = None
    parts: dict[str, list["Leaderboard"]] = field(default_factory=dict)
    """The boards that it pools, if it does, by the name of their task's column."""
    benchmark: str = ""
    """The name of the one whose board it is."""
    _tests: dict[str, Test] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_tests": {}}  # which hold closures, and are made again when needed

    @property
    def singles(self) -> list["Leaderboard"]:
        """The boards that it pools, or itself."""
        return [each for task in self.parts.values() for each in task] or [self]

    @property
    def best(self) -> Row | None:
        return next((row for row in self.rows if row.rank == 1), None)

    @cached_property
    def own(self) -> list[Row]:
        """The user's rows, where they stand among published ones."""
        methods = [row for row in self.rows if not row.is_reference]
        return [r for r in methods if not r.published] if any(r.published for r in methods) else []

    @property
    def headline(self) -> list[str]:
        """Of a brief view: preference, any drift and quality, unless the user chose others."""
        usual = self.ranked_by, self.preference, self.board.drift or "", self.board.quality
        names = self.chosen_columns or ([self.ranked_by, *self.parts] if self.parts else usual)
        return [name for name in dict.fromkeys(names) if name in self.columns]

    @property
    def has_budget(self) -> bool:
        return self.ranked_by == AT_BUDGET

    @property
    def preference(self) -> str:
        """The metric that ranks it, before any budget."""
        return WIN_RATE if self.has_budget else self.ranked_by

    @property
    def rivals(self) -> list[Row]:
        """The rows with several seeds, whose every pair a comparison is corrected for."""
        scored = (row for row in self.rows if self.ranked_by in row.metrics)
        repeated = [row for row in scored if row.metrics[self.ranked_by].low is not None]
        ranked = [row for row in repeated if row.rank]
        return ranked if ranked[1:] else repeated

    def reference(self, name: str) -> Row | None:
        return next((r for r in self.rows if r.is_reference and r.first.method == name), None)

    def flags_for(self, values: Mapping[str, float]) -> list[str]:
        """What the reference rows say against a row, or a run, with these values."""
        board, (sharp, blurred, ceiling) = (
            self.board,
            map(self.reference, (SHARP, BLURRED, CEILING)),
        )
        found, better = [], self.columns.get(board.quality)
        # Quality is a distance to the most preferred images, which a mix is meant to leave.
        if sharp and blurred and better and not board.target_shares:
            ends, opposite = (sharp.means, blurred.means), board.attr.startswith("not-")
            found += [POOR] * is_poor(values, *ends, board.quality, better, opposite)
        if ceiling and board.official:  # where the ceiling comes from a large pool
            most = ceiling.means.get(WIN_RATE, 1) + CEILING_NOISE
            found += [ABOVE_CEILING] * (values.get(AT_BUDGET, 0) > most)
        return found

    def loss(self, row: Row, metric: str) -> float:
        """Its mean, signed so that lower is better."""
        if metric not in row.metrics:
            return math.inf
        return row.metrics[metric].mean * (-1 if self.columns.get(metric) == "higher" else 1)

    def ties_at_top(self, row: Row) -> bool:
        if self.tie_from is None or not row.sound or self.board.quality not in row.metrics:
            return False
        return -self.loss(row, self.ranked_by) >= self.tie_from

    def decider(self, *rows: Row) -> str:
        """The metric that sets them apart, or one row from the best."""
        return self.board.quality if all(map(self.ties_at_top, rows)) else self.ranked_by

    def difference(self, row: Row, other: Row, metric: str) -> Difference:
        """The one test behind rank ranges, `compare` and a paper's table."""
        if metric not in self._tests:
            rivals = [each for each in self.rivals if metric in each.metrics]
            self._tests[metric] = Test(rivals, metric, paired=bool(self.board.votes or self.parts))
        return self._tests[metric].difference(row, other)


def make_leaderboards(
    results: Iterable[Result], published: Iterable[Result] = (), among: Iterable[Board] = ()
) -> list[Leaderboard]:
    """`results` come oldest first. Published ones are never pooled with them.

    The boards' names also set them apart from those `among`.
    """
    by_board: dict[str, tuple[list[Result], list[Result]]] = defaultdict(lambda: ([], []))
    for side, each in enumerate((results, published)):
        for result in each:
            by_board[result.board.key][side].append(result)
    boards = {key: (own or theirs)[-1].board for key, (own, theirs) in by_board.items()}
    names = board_names([*among, *boards.values()])
    return [_leaderboard(boards[key], names[key], *sides) for key, sides in by_board.items()]


def unmarked(published: Leaderboard) -> Leaderboard:
    """With no others beside them, published rows need no mark."""
    rows = [replace(row, published=False) for row in published.rows]
    return replace(published, rows=rows, shown=rows)


def _leaderboard(
    board: Board, name: str, own: list[Result], published: list[Result]
) -> Leaderboard:
    measured_here = {result.method for result in own if result.kind == "reference"}
    published = [r for r in published if r.kind != "reference" or r.method not in measured_here]
    sound = [(k, m) for r in (*published, *own) for k, m in r.measurements.items() if not m.error]
    # Of two versions of a metric, the older may have been recorded last.
    newest = dict(sound + sorted(sound, key=lambda pair: pair[1].edition))
    # From every row, since a metric may have no value for some.
    columns = {
        name: way
        for metric, latest in newest.items()
        for k, found in sound
        if (k, found.version) == (metric, latest.version)
        for name, way in found.directions.items()
    }
    rows = make_rows(own, published, newest)
    key = board.sort_by if board.sort_by in columns else next(iter(columns), "")
    if key == WIN_RATE and any(AT_BUDGET in row.metrics for row in rows):
        key, columns = AT_BUDGET, columns | {AT_BUDGET: "higher"}
    gated = _gated(Leaderboard(board, name, rows, columns, key, own))
    return ranked(replace(gated, tie_from=_tie_from(gated)))


def _gated(leaderboard: Leaderboard) -> Leaderboard:
    rows = [
        row if row.is_reference else replace(row, board_flags=leaderboard.flags_for(row.means))
        for row in leaderboard.rows
    ]
    return replace(leaderboard, rows=rows)


def _tie_from(leaderboard: Leaderboard) -> float | None:
    board, metric = leaderboard.board, leaderboard.ranked_by
    rows = [row for row in leaderboard.rows if row.sound and metric in row.metrics]
    if (
        len(rows) < 2
        or leaderboard.has_budget  # which stops short of the top
        or board.quality not in leaderboard.columns
        or leaderboard.columns[metric] != "higher"
    ):
        return None
    best = min(rows, key=lambda row: leaderboard.loss(row, metric))
    floor = best.metrics[metric].mean - TIE
    tied = [row for row in rows if row.metrics[metric].mean >= floor]
    comparable = len(tied) > 1 and all(board.quality in row.metrics for row in tied)
    return floor if comparable and _is_perfect(leaderboard, best) else None


def _is_perfect(leaderboard: Leaderboard, row: Row) -> bool:
    """A share cannot pass one, and a classifier likes nothing better than its best class."""
    board, metric = leaderboard.board, leaderboard.ranked_by
    if any(ranker.unit == "labels" for ranker in board.rankers.values()):
        if "share/0" in row.metrics:
            return row.metrics["share/0"].mean >= PERFECT
        top = leaderboard.reference("real-top")
        if top and (board.preferred_fraction or 1) * (board.classes or 2) <= 1:  # one class alone
            return leaderboard.loss(row, metric) <= leaderboard.loss(top, metric) + TIE
    return PERFECT <= row.metrics[metric].mean <= 1


def ranked(leaderboard: Leaderboard) -> Leaderboard:
    def place(row: Row) -> tuple[bool, bool, bool, bool, float]:
        below, loss = (
            not leaderboard.ties_at_top(row),
            leaderboard.loss(row, leaderboard.decider(row)),
        )
        return row.is_reference, not row.metrics, bool(row.flags), below, loss

    places = {row: place(row) for row in leaderboard.rows}
    order = sorted(places.values())
    rows = [
        replace(row, rank=1 + bisect_left(order, places[row]))
        if row.sound and leaderboard.ranked_by in row.metrics
        else row
        for row in sorted(places, key=places.__getitem__)
    ]
    return _with_ranges(replace(leaderboard, rows=rows))


def _with_ranges(leaderboard: Leaderboard) -> Leaderboard:
    """Among the rivals alone, a range leaves out the places of those told apart from it."""
    rivals, best = [row for row in leaderboard.rivals if row.rank], leaderboard.best
    low, high, near_best = dict.fromkeys(rivals, 1), dict.fromkeys(rivals, len(rivals)), {}
    for above, below in combinations(rivals, 2):
        real = leaderboard.difference(above, below, leaderboard.decider(above, below)).real
        if above is best and real is not None:
            near_best[below] = not real
        if above.rank != below.rank and real:
            high[above] -= 1
            low[below] += 1
    rows = [
        replace(row, ranks=(low[row], high[row]), near_best=near_best.get(row))
        if row in low
        else row
        for row in leaderboard.rows
    ]
    return replace(leaderboard, rows=rows, shown=rows)

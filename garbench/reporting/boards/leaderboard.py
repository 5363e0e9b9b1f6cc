"""The one model of a board that every view renders: its name, its ranked rows and its columns."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from garbench.core.direction import Direction
from garbench.reporting.boards.differences import Difference
from garbench.reporting.boards.names import board_names
from garbench.reporting.boards.rows import Row, make_rows
from garbench.storage.results import Board, Result

# A row that is this near to perfect has reached the ceiling, and those this near to it tie with it.
PERFECT, CEILING_GAP = 0.98, 0.005


@dataclass(frozen=True)
class Leaderboard:
    board: Board
    name: str
    rows: Sequence[Row]
    """Sound rows, best first; then flagged and failed ones; then the reference rows."""
    columns: dict[str, Direction]
    headline: Sequence[str]
    """Of a brief view: preference, quality and any drift, unless the user chose others."""
    ranked_by: str
    results: Sequence[Result] = ()
    """What it was made from, oldest first, without the published ones."""
    ceiling: float | None = None
    """If several rows tie at the top of the scale, the least preference that does so."""
    shown: Sequence[Row] = ()
    """The rows that a table lists: all, unless the user chose some."""

    @property
    def best(self) -> Row | None:
        return next((row for row in self.rows if row.rank == 1), None)

    @property
    def pairs(self) -> int:
        """What comparisons are corrected for. The numbers pick the best, so every pair counts."""
        return max(1, math.comb(sum(bool(row.rank and row.seeds[1:]) for row in self.rows), 2))

    def loss(self, row: Row, metric: str) -> float:
        """Its mean, signed so that lower is better."""
        if metric not in row.metrics:
            return math.inf
        return row.metrics[metric].mean * (-1 if self.columns.get(metric) == "higher" else 1)

    def at_ceiling(self, row: Row) -> bool:
        if self.ceiling is None or not row.sound or self.board.quality not in row.metrics:
            return False
        return -self.loss(row, self.ranked_by) >= self.ceiling

    def decider(self, row: Row) -> str:
        """The metric that sets it apart from the best."""
        return self.board.quality if self.at_ceiling(row) else self.ranked_by

    def difference(self, row: Row, other: Row, metric: str) -> Difference:
        return Difference(row.values(metric), other.values(metric), self.pairs)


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


def _leaderboard(
    board: Board, name: str, own: list[Result], published: list[Result]
) -> Leaderboard:
    if any(result.kind == "reference" for result in own):
        published = [result for result in published if result.kind != "reference"]
    sound = [(k, m) for r in (*published, *own) for k, m in r.measurements.items() if not m.error]
    newest = dict(sound)
    # From every row, since a metric may have no value for some.
    columns = {
        name: way
        for metric, latest in newest.items()
        for k, found in sound
        if (k, found.version) == (metric, latest.version)
        for name, way in found.directions.items()
    }
    key = board.sort_by if board.sort_by in columns else next(iter(columns), "")
    headline = [
        metric
        for metric in dict.fromkeys((key, board.quality, board.drift or ""))
        if metric in columns
    ]
    rows = make_rows(own, published, newest)
    unranked = Leaderboard(board, name, rows, columns, headline, key, own)
    return _compared(_ranked(replace(unranked, ceiling=_ceiling(unranked))))


def _ceiling(leaderboard: Leaderboard) -> float | None:
    board, metric = leaderboard.board, leaderboard.ranked_by
    rows = [row for row in leaderboard.rows if row.sound and metric in row.metrics]
    if (
        len(rows) < 2
        or board.quality not in leaderboard.columns
        or leaderboard.columns[metric] != "higher"
    ):
        return None
    best = min(rows, key=lambda row: leaderboard.loss(row, metric))
    floor = best.metrics[metric].mean - CEILING_GAP
    tied = [row for row in rows if row.metrics[metric].mean >= floor]
    comparable = len(tied) > 1 and all(board.quality in row.metrics for row in tied)
    return floor if comparable and _is_perfect(leaderboard, best) else None


def _is_perfect(leaderboard: Leaderboard, row: Row) -> bool:
    """A share cannot pass one, and a classifier likes nothing better than its best class."""
    board, metric = leaderboard.board, leaderboard.ranked_by
    if any(ranker.unit == "labels" for ranker in board.rankers.values()):
        if "share/0" in row.metrics:
            return row.metrics["share/0"].mean >= PERFECT
        top = [r for r in leaderboard.rows if r.is_reference and r.first.method == "real-top"]
        if top and (board.preferred_fraction or 1) * (board.classes or 2) <= 1:  # one class alone
            return leaderboard.loss(row, metric) <= leaderboard.loss(top[0], metric) + CEILING_GAP
    return PERFECT <= row.metrics[metric].mean <= 1


def _ranked(leaderboard: Leaderboard) -> Leaderboard:
    def place(row: Row) -> tuple[bool, bool, bool, bool, float]:
        below, loss = (
            not leaderboard.at_ceiling(row),
            leaderboard.loss(row, leaderboard.decider(row)),
        )
        return row.is_reference, not row.finished, bool(row.flags), below, loss

    places = {row: place(row) for row in leaderboard.rows}
    rows = [
        replace(row, rank=1 + sum(other < places[row] for other in places.values()))
        if row.sound and leaderboard.ranked_by in row.metrics
        else row
        for row in sorted(places, key=places.__getitem__)
    ]
    return replace(leaderboard, rows=rows)


def _compared(leaderboard: Leaderboard) -> Leaderboard:
    best = leaderboard.best

    def compared(row: Row) -> Row:
        metric = leaderboard.decider(row)
        if not (best and row.rank and metric in row.metrics) or row is best:
            return row
        real = leaderboard.difference(row, best, metric).real
        return replace(row, near_best=None if real is None else not real)

    rows = [compared(row) for row in leaderboard.rows]
    return replace(leaderboard, rows=rows, shown=rows)

"""Each method's rank on each board."""

from collections.abc import Sequence
from dataclasses import dataclass

from garbench.reporting.boards.choosing import main_boards
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.rows import Row

Line = tuple[str, bool]
"""A method, and whether these are the user's own rows of it, among published ones."""


@dataclass(frozen=True)
class Overview:
    tasks: list[Leaderboard]
    """The official boards, and the main board of each other task."""
    methods: dict[Line, list[Row | None]]
    """A row for each, if it ran there. They are in the order of the first."""

    @classmethod
    def of(cls, leaderboards: Sequence[Leaderboard]) -> "Overview":
        """A task on which one method ran alone ranks nothing, and is left out."""
        main = {each.board.key for each in main_boards(leaderboards)}
        kept = [each for each in leaderboards if each.board.official or each.board.key in main]
        by_task = [(each, rows) for each in kept if len(rows := _by_line(each)) > 1]
        lines = dict.fromkeys(line for _, rows in by_task for line in rows)
        methods = {line: [rows.get(line) for _, rows in by_task] for line in lines}
        return cls([each for each, _ in by_task], methods)


def last_rank(leaderboard: Leaderboard) -> int:
    return sum(row.rank is not None for row in leaderboard.rows)


def _by_line(leaderboard: Leaderboard) -> dict[Line, Row]:
    """Not by its numbers, or a method would gain by having more settings on the board."""

    def claim(row: Row) -> tuple[int, int, bool, str]:
        return -len(row.seeds), -row.first.trials, bool(row.first.variant), row.name

    rows = sorted((row for row in leaderboard.shown if not row.is_reference), key=claim)
    chosen = {(row.first.method, row in leaderboard.own): row for row in reversed(rows)}
    return dict(sorted(chosen.items(), key=lambda pair: leaderboard.rows.index(pair[1])))

"""Each method's rank on each task's main board."""

from collections.abc import Sequence
from dataclasses import dataclass

from garbench.reporting.boards.choosing import main_boards
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.rows import Row


@dataclass(frozen=True)
class Overview:
    tasks: list[Leaderboard]
    methods: dict[str, list[Row | None]]
    """A row for each task, if it ran there. They are in the order of the first task."""

    @classmethod
    def of(cls, leaderboards: Sequence[Leaderboard]) -> "Overview":
        """A task on which one method ran alone ranks nothing, and is left out."""
        by_task = [(each, _by_method(each)) for each in main_boards(leaderboards)]
        by_task = [(each, rows) for each, rows in by_task if len(rows) > 1]
        shown = (row for each, rows in by_task for row in each.rows if row in rows.values())
        methods = {r.first.method: [rows.get(r.first.method) for _, rows in by_task] for r in shown}
        return cls([each for each, _ in by_task], methods)


def last_rank(leaderboard: Leaderboard) -> int:
    return sum(row.rank is not None for row in leaderboard.rows)


def _by_method(leaderboard: Leaderboard) -> dict[str, Row]:
    """Not by its numbers, or a method would gain by having more settings on the board."""

    def claim(row: Row) -> tuple[int, int, bool, bool, str]:
        first = row.first
        return -len(row.seeds), -first.trials, bool(first.variant), row.published, row.name

    rows = sorted((row for row in leaderboard.shown if not row.is_reference), key=claim)
    return {row.first.method: row for row in reversed(rows)}

"""Everything that a report says of one board."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from garbench.reporting.boards.cells import Table, all_tables
from garbench.reporting.boards.comparisons import compare, comparison_table
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.sweeps import curves, equal_drift_table
from garbench.reporting.figures import PAINTERS, Painter, figures
from garbench.reporting.figures.canvas import Picture


@dataclass(frozen=True)
class Chapter:
    leaderboard: Leaderboard
    slug: str
    """Names its anchor and its files."""
    tables: list[Table]
    """The leaderboard first, with every column."""
    figures: list[Picture]

    @classmethod
    def of(
        cls, leaderboard: Leaderboard, pdf: bool = False, painters: Sequence[Painter] = PAINTERS
    ) -> "Chapter":
        board, tables = leaderboard.board, all_tables(leaderboard)
        words = re.findall(r"[a-z0-9]+", f"{board.dataset} {board.attr}".lower())
        compared = (each for each in compare(leaderboard) if each.row in leaderboard.shown)
        if tested := [each for each in compared if each.difference.real is not None]:
            tables.append(comparison_table("Differences", tested))
        if any(len(curve.rows) > 1 for curve in curves(leaderboard)):
            tables.append(equal_drift_table(leaderboard))
        slug = f"{'-'.join(words)[:40]}-{board.key[:8]}".lstrip("-")
        return cls(leaderboard, slug, tables, figures(leaderboard, pdf, painters))

    def path_of(self, figure: Picture) -> str:
        return f"figures/{self.slug}-{figure.file}"

"""Everything that a report says of one board."""

import re
from dataclasses import dataclass

from garbench.reporting.boards.cells import Table, tables
from garbench.reporting.boards.chances import chance_table
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.figures import figures
from garbench.reporting.figures.canvas import Picture


@dataclass(frozen=True)
class Chapter:
    leaderboard: Leaderboard
    title: str
    slug: str
    """Names its anchor and its files."""
    tables: list[Table]
    """The leaderboard first."""
    figures: list[Picture]

    @classmethod
    def of(cls, leaderboard: Leaderboard) -> "Chapter":
        board = leaderboard.board
        target = ", ".join(f"{share:.2f}" for share in (board.target_shares or ())[:3])
        more = ", …" if len(board.target_shares or ()) > 3 else ""
        title = f"{board.title} · {board.preferences}" + (
            f" · target {target}{more}" * bool(target)
        )
        words = re.findall(r"[a-z0-9]+", f"{board.dataset} {board.attr}".lower())
        (_, cells, notes), *others = tables(leaderboard)
        chances = chance_table(leaderboard)
        return cls(
            leaderboard,
            title,
            slug=f"{'-'.join(words)[:40]}-{board.key[:8]}".lstrip("-"),
            tables=[(title, cells, notes), *others, *([chances] if chances else [])],
            figures=figures(leaderboard),
        )

    def path_of(self, figure: Picture) -> str:
        return f"figures/{self.slug}-{figure.file}"

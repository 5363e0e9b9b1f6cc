"""Everything that a report says of one board."""

import re
import signal
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import repeat

from garbench.core.machine import usable_threads
from garbench.reporting.boards.cells import Table, all_tables
from garbench.reporting.boards.comparisons import compare, comparison_table
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.sweeps import curves, equal_drift_table
from garbench.reporting.figures import PAINTERS, figures
from garbench.reporting.figures.canvas import Picture
from garbench.reporting.progress import Display

MOST_WORKERS = 4  # each may have to load the libraries again


@dataclass(frozen=True)
class Chapter:
    leaderboard: Leaderboard
    slug: str
    """Names its anchor and its files."""
    tables: list[Table]
    """The leaderboard first, with every column."""
    figures: list[Picture]

    @classmethod
    def of(cls, leaderboard: Leaderboard, drawn: list[Picture]) -> "Chapter":
        board, tables = leaderboard.board, all_tables(leaderboard)
        words = re.findall(r"[a-z0-9]+", f"{board.dataset} {board.attr}".lower())
        compared = (each for each in compare(leaderboard) if each.row in leaderboard.shown)
        if tested := [each for each in compared if each.difference.real is not None]:
            tables.append(comparison_table("Differences", tested))
        if any(len(curve.rows) > 1 for curve in curves(leaderboard)):
            tables.append(equal_drift_table(leaderboard))
        slug = f"{'-'.join(words)[:40]}-{board.key[:8]}".lstrip("-")
        return cls(leaderboard, slug, tables, drawn)

    def path_of(self, figure: Picture) -> str:
        return f"figures/{self.slug}-{figure.file}"


def chapters_of(leaderboards: Sequence[Leaderboard], pdf: bool) -> list[Chapter]:
    """Figures are most of the work, so processes share the boards. Only this one takes Ctrl-C."""
    workers, deaf = min(len(leaderboards), usable_threads(), MOST_WORKERS), signal.SIG_IGN
    # A benchmark speaks for its published boards, whose figures would fill the page.
    summed = {part.board.key for each in leaderboards if each.benchmark for part in each.singles}
    painters = [PAINTERS * bool(e.results or e.board.key not in summed) for e in leaderboards]
    with ProcessPoolExecutor(workers, None, signal.signal, (signal.SIGINT, deaf)) as pool:
        drawn = pool.map(figures, leaderboards, repeat(pdf), painters)
        with Display() as display:
            steps = display.track(range(len(leaderboards)), "report", "drawing boards")
            done = [next(drawn) for _ in steps]
    return list(map(Chapter.of, leaderboards, done))

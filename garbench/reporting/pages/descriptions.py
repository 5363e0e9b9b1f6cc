"""A board as the Markdown that MLflow shows of an experiment, and of a run."""

from garbench.reporting.boards.captions import doubts, marks, terms
from garbench.reporting.boards.cells import brief_table
from garbench.reporting.boards.formats import as_markdown, markdown
from garbench.reporting.boards.leaderboard import Leaderboard

OF_SEEDS = "[Seeds with all columns]({}) · Each has its curves, grids and weights."
_NAMES = "A name begins with [rank] and score. “Override saved view” keeps all columns on a reload."


def of_experiment(leaderboard: Leaderboard, page: str, ranking: str, seeds: str) -> str:
    """With links to these addresses. The UI shows its first line."""
    links = f"[Ranking with all columns]({ranking}) · [Samples and figures]({page})"
    best = leaderboard.best
    first = f"First by {leaderboard.decider(best)}: {best.label}." if best else ""
    found = [*doubts(leaderboard), _NAMES, first, *marks(leaderboard, leaderboard.rows)]
    lines = " ".join(found), " ".join(terms(leaderboard))
    return f"{links} · [Seeds]({seeds}) · " + "\n\n".join(map(as_markdown, lines))


def of_run(leaderboard: Leaderboard) -> str:
    _, cells, notes = brief_table(leaderboard)
    # The UI's tables have no gaps between their columns.
    return markdown(cells.map(lambda text: f"{text}\u00a0\u00a0\u00a0"), notes=notes)

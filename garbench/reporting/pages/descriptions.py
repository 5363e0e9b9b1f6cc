"""A board as the Markdown that MLflow shows of an experiment, and of a run."""

from garbench.reporting.boards.captions import marks, terms
from garbench.reporting.boards.cells import brief_table
from garbench.reporting.boards.formats import as_markdown, markdown
from garbench.reporting.boards.leaderboard import Leaderboard

_LINK = "[Open the leaderboard, with samples and the trade-off]({})."


def of_experiment(leaderboard: Leaderboard, address: str) -> str:
    """The UI shows its first line."""
    best = leaderboard.best
    first = f"First by {leaderboard.decider(best)}: {best.label}." if best else ""
    lines = (" ".join([first, *marks(leaderboard, leaderboard.rows)]), " ".join(terms(leaderboard)))
    return f"{_LINK.format(address)} " + "\n\n".join(map(as_markdown, lines))


def of_run(leaderboard: Leaderboard, address: str) -> str:
    _, cells, notes = brief_table(leaderboard)
    # The UI's tables have no gaps between their columns.
    spaced = cells.map(lambda text: f"{text}\u00a0\u00a0\u00a0")
    return f"{_LINK.format(address)}\n\n{markdown(spaced, notes=notes)}"

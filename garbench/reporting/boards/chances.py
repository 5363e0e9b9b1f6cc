"""How likely each method is to beat each other one."""

from collections.abc import Sequence
from statistics import fmean

import pandas as pd

from garbench.reporting.boards.cells import Table
from garbench.reporting.boards.leaderboard import Leaderboard


def chance(first: Sequence[float], second: Sequence[float]) -> float:
    """That a random value of `first` exceeds one of `second`. Ties count half."""
    return fmean((a > b) + (a == b) / 2 for a in first for b in second)


def chance_table(leaderboard: Leaderboard) -> Table | None:
    """Over the rows that have several seeds, if there are two."""
    metric = leaderboard.board.sort_by
    rows = [row for row in leaderboard.rows if len(row.seeds) > 1 and metric in row.metrics]
    if len(rows) < 2:
        return None
    sign = 1 if leaderboard.columns[metric] == "higher" else -1
    values = [[sign * result.values[metric] for result in row.finished] for row in rows]
    table = pd.DataFrame(
        {
            "method": f"{i + 1}. {row.name}" + (" (flagged)" if row.flags else ""),
            **{
                str(j + 1): "" if i == j else f"{chance(values[i], theirs):.2f}"
                for j, theirs in enumerate(values)
            },
        }
        for i, row in enumerate(rows)
    )
    note = (
        f"The share of all pairs of seeds in which the row's {metric} is better than the column's. "
        "It ignores quality. With three seeds each, two equal methods reach 0 or 1 one time in ten."
    )
    return f"Chance of a better {metric}", table, [note]

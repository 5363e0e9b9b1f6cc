"""Numbers as text. A column has one precision, for its means and their intervals alike."""

import math
from collections.abc import Iterable, Sequence
from statistics import median

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.rows import Row
from garbench.storage.rules import AT_BUDGET

MISSING = "–"
AT_LEAST, OLD = "≥", "‡"  # before every drift, and after one from an earlier version of its metric


def decimals(leaderboard: Leaderboard, metric: str) -> int:
    rows = [row for row in leaderboard.shown if metric in row.metrics]
    compared = [row for row in rows if not row.is_reference] or rows
    return decimals_for(row.metrics[metric].mean for row in compared)


def decimals_for(values: Iterable[float]) -> int:
    """Three figures of a typical value; below 0.1, at least two."""
    if not (sizes := [abs(value) for value in values if value]):
        return 3
    order = math.floor(math.log10(median(sizes)))
    return max(0, min(2 - order, 3), min(1 - order, 8))


def number(value: float, digits: int | None = None) -> str:
    digits = decimals_for([value]) if digits is None else digits
    return f"{round(value, digits) + 0.0:.{digits}f}"  # adding zero turns -0.0 into 0.0


def mean_and_margin(row: Row, metric: str, digits: int, beside: Sequence[str] = ()) -> list[str]:
    """With one seed, the mean alone. It is shown `beside` those metrics."""
    if metric not in row.metrics:
        return [MISSING]
    mean, _, high = row.metrics[metric]
    if is_out_of_reach(row, metric):
        digits, high = min(digits, 1), None
    text = number(mean, digits)
    if metric.partition("/")[0] == row.first.board.drift:
        text = AT_LEAST + text + OLD * row.old_drift
    elif metric == AT_BUDGET and row.first.board.drift not in beside:
        text += OLD * row.old_drift
    return [text] if high is None else [text, number(high - mean, digits)]


def rank_text(row: Row) -> str:
    """Its range. One seed rules out no place, so its rank has a question mark."""
    if row.ranks:
        return "–".join(map(str, dict.fromkeys(row.ranks)))
    return f"{row.rank}?" if row.rank else ""


def is_out_of_reach(row: Row, metric: str) -> bool:
    """Whether, on any seed, the metric says that the truth may lie far above its value."""
    mark = row.metrics.get(f"{metric}/is_bound")
    return bool(mark and mark.mean)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 600:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"

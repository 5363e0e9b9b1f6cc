"""Rows as marks between two metrics, with their intervals."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from garbench.reporting.boards.numbers import is_out_of_reach
from garbench.reporting.boards.rows import Row

Metrics = tuple[str, str]
"""Across, and up."""
MARKS = "Bars are 95% intervals over seeds, and hollow marks are flagged."


def size_for(marks: int) -> tuple[float, float]:
    """In inches. Many names need more room."""
    return (6.4, 4.4) if marks < 12 else (8.4, 5.8)


def draw_rows(
    axes: Axes, rows: Sequence[Row], metrics: Metrics, colour: str, marker: str, large: bool = False
) -> None:
    """Joined by a line."""
    size, edge, layer = (11, "black", 3.5) if large else (6, colour, 3)
    joined = "-" if len(rows) > 1 else ""
    [line] = axes.plot(*means(rows, metrics), color=colour, marker=marker, ls=joined, lw=1.2)
    line.set(markersize=size, markeredgecolor=edge, zorder=layer)
    for row in rows:
        (x, left, right), (y, low, high) = (row.metrics[metric] for metric in metrics)
        if left is not None and right is not None and low is not None and high is not None:
            bars = [max(0, left), right, math.nan, x, x], [y, y, math.nan, low, high]
            # Not plotted, or the wide interval of two seeds would set the scale.
            axes.add_artist(Line2D(*bars, color=colour, lw=0.8, alpha=0.55))
        if row.flags:
            axes.plot(x, y, marker, color=edge, mfc="white", ms=size, zorder=layer)
        if is_out_of_reach(row, metrics[0]):
            axes.plot(x, y, marker=9, color=colour, ms=size + 4)  # a caret, pointing right


def means(rows: Sequence[Row], metrics: Metrics) -> tuple[list[float], list[float]]:
    across, up = ([row.metrics[metric].mean for row in rows] for metric in metrics)
    return across, up

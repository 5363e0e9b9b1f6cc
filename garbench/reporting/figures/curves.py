"""Learning curves."""

from collections.abc import Iterator
from statistics import fmean

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.figures.canvas import (
    BLUE,
    Drawing,
    axis_label,
    generators,
    panels,
    same_limits,
)


def learning_curves(leaderboard: Leaderboard) -> Iterator[Drawing]:
    followed = (
        (metric, rows)
        for metric in sorted(leaderboard.columns, key=lambda m: m != leaderboard.board.sort_by)
        if (rows := [row for row in generators(leaderboard) if metric in row.curves])
    )
    metric, rows = next(followed, ("", []))
    if not rows:
        return
    figure, every = panels(rows, (2.1, 1.3), ("step", axis_label(leaderboard, metric)))
    for axes, row in zip(every, rows, strict=True):
        steps, values = zip(*sorted(row.curves[metric].items()), strict=True)
        low, high = list(map(min, values)), list(map(max, values))
        axes.fill_between(steps, low, high, color=BLUE, alpha=0.2, lw=0)
        axes.plot(steps, list(map(fmean, values)), ".-", color=BLUE)
        axes.set_xlim(0, end := 1.05 * leaderboard.board.steps)
    same_limits(every)
    levels = every[0].get_yticks()
    for axes in every:
        axes.hlines(levels, 0, end, color="#e5e5e5", lw=0.8, zorder=0)
    caption = (
        "The mean and the range over seeds, each measured on a few samples. Samples that would be "
        "flagged give no point."
    )
    yield Drawing(figure, "curves.png", "Learning curves", caption)

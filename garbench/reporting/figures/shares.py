"""Class shares against what was asked for and what theory expects."""

from collections.abc import Iterator
from itertools import cycle

from matplotlib.ticker import MaxNLocator

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.figures.canvas import (
    GREEN,
    RED,
    SKY,
    Drawing,
    generators,
    panels,
    same_limits,
    short,
)


def class_shares(leaderboard: Leaderboard) -> Iterator[Drawing]:
    classes, target = range(leaderboard.board.classes or 0), leaderboard.board.target_shares
    rows = [row for row in generators(leaderboard) if "share/0" in row.metrics]
    if not rows:
        return
    theories = dict.fromkeys(name for row in rows for name in row.first.predicted_shares)
    looks = dict(zip(theories, cycle([(RED, "o"), (GREEN, "D")])))
    labels = "class, best first", "share"
    figure, every = panels(rows, (2.1, 1.4) if len(rows) > 3 else (3, 2.2), labels)
    legend = {}
    for axes, row in zip(every, rows, strict=True):
        measured = [row.metrics[f"share/{k}"].mean for k in classes]
        legend["measured"] = axes.bar(classes, measured, color=SKY)[0]
        for theory, shares in row.first.predicted_shares.items():
            colour, marker = looks[theory]
            [legend[short(theory)]] = axes.plot(shares, marker, color=colour, ms=4, mfc="none")
        if target:
            [legend["target"]] = axes.plot(target, "_", color="black", ms=10)
        axes.xaxis.set_major_locator(MaxNLocator(11, integer=True))
    same_limits(every)
    figure.legend(legend.values(), legend, loc="upper right", ncols=len(legend))
    caption = "The mean over seeds, by the judge. After the paper's Figures 3 to 5."
    yield Drawing(figure, "shares.png", "Class shares", caption)

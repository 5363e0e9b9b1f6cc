"""Learning curves."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.rows import Row
from garbench.reporting.figures.canvas import BLUE, Picture, axis_label, finish, generators, panels
from garbench.storage.results import CURVE


def learning_curves(leaderboard: Leaderboard) -> Iterator[Picture]:
    followed = (
        (metric, rows)
        for metric in sorted(leaderboard.columns, key=lambda m: m != leaderboard.board.sort_by)
        if (rows := [row for row in generators(leaderboard) if _by_step(row, metric)])
    )
    metric, rows = next(followed, ("", []))
    if not rows:
        return
    figure, every = panels(rows, (2.1, 1.3))
    for axes, row in zip(every, rows, strict=True):
        steps, values = zip(*sorted(_by_step(row, metric).items()), strict=True)
        low, high = list(map(min, values)), list(map(max, values))
        axes.fill_between(steps, low, high, color=BLUE, alpha=0.2, lw=0)
        axes.plot(steps, list(map(fmean, values)), ".-", color=BLUE)
        axes.set_xlim(0, 1.05 * leaderboard.board.steps)
        axes.grid(axis="y", color="#e5e5e5")
    figure.supxlabel("step", size=9)
    figure.supylabel(axis_label(leaderboard, metric), size=9)
    caption = "The mean and the range over seeds, each measured on a few samples."
    yield finish(figure, "curves.png", "Learning curves", caption)


def _by_step(row: Row, metric: str) -> dict[int, list[float]]:
    found = defaultdict(list)
    for result in row.finished:
        for point in result.history:
            if point.name == CURVE + metric:
                found[point.step].append(point.value)
    return found

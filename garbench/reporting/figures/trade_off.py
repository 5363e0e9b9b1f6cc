"""Preference against quality."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from garbench.reporting.boards.front import pareto_front
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.rows import Row
from garbench.reporting.figures.canvas import GREY, Drawing, axis_label, lay_out, look, name
from garbench.reporting.figures.labels import name_rows
from garbench.reporting.figures.scatter import MARKS, Metrics, draw_rows, means, size_for


def trade_off(leaderboard: Leaderboard) -> Iterator[Drawing]:
    metrics = leaderboard.board.quality, leaderboard.board.sort_by
    rows = [row for row in leaderboard.shown if row.metrics.keys() >= {*metrics}]
    if not (rows and leaderboard.columns.keys() >= {*metrics}):
        return
    sound = [row for row in rows if row.sound]
    # Real images and failures lie far out, and would squeeze the methods together.
    if 2 < len(sound) < len(rows):
        figure = Figure((10.4, size_for(len(rows))[1]))
        whole, near = figure.subplots(1, 2, width_ratios=(2, 3))
        whole.set_title("every row")
        near.set_title("the unflagged methods")
        views = [(whole, rows, [row for row in rows if row not in sound]), (near, sound, sound)]
    else:
        figure = Figure(size_for(len(rows)))
        views = [(figure.subplots(), rows, rows)]
    for axes, shown, _ in views:
        _draw(axes, leaderboard, shown, metrics)
    lay_out(figure)
    for axes, shown, named in views:
        name_rows(axes, shown, metrics, {row: name(row) for row in named}, leaderboard.own)
    caption = (
        f"{MARKS} Circled marks are on the Pareto front, and stars are real images. A solid line "
        "joins one method's settings."
    )
    yield Drawing(figure, "trade-off.png", "Preference against quality", caption)


def _draw(axes: Axes, leaderboard: Leaderboard, rows: list[Row], metrics: Metrics) -> None:
    tried = [row for row in rows if not row.is_reference]
    axes.plot(*means([row for row in rows if row.is_reference], metrics), "*", color=GREY, ms=9)
    for method in dict.fromkeys(row.first.method for row in tried):
        own = [row for row in tried if row.first.method == method]
        draw_rows(axes, own, metrics, *look(leaderboard, own[0]))
    sound = (row for row in rows if row.sound)
    if front := pareto_front(sound, lambda row: [leaderboard.loss(row, m) for m in metrics]):
        axes.plot(*means(front, metrics), "ko:", lw=1, ms=12, mfc="none", mew=0.7)
    distances, _ = means(rows, metrics)
    if 0 < 8 * min(distances) < max(distances):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(0.1, 0.08)
    axes.set(xlabel=axis_label(leaderboard, metrics[0]), ylabel=axis_label(leaderboard, metrics[1]))

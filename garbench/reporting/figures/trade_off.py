"""Preference against quality."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.rows import Row
from garbench.reporting.figures.canvas import (
    GREY,
    Picture,
    Spot,
    axis_label,
    finish,
    look,
    name,
    short,
)
from garbench.reporting.figures.labels import label_marks


def pareto_front(leaderboard: Leaderboard) -> list[Row]:
    """The unflagged rows that no other beats on one axis without losing on the other."""
    metrics = (leaderboard.board.quality, leaderboard.board.sort_by)
    signs = [1 if leaderboard.columns[metric] == "higher" else -1 for metric in metrics]
    rows = _sound(_placed(leaderboard))
    merits = [[s * r.metrics[m].mean for s, m in zip(signs, metrics, strict=True)] for r in rows]
    return [
        row
        for own, row in sorted(zip(merits, rows, strict=True), key=lambda pair: pair[0])
        if not any(own != other and other[0] >= own[0] and other[1] >= own[1] for other in merits)
    ]


def trade_off(leaderboard: Leaderboard) -> Iterator[Picture]:
    if not (rows := _placed(leaderboard)):
        return
    sound = _sound(rows)
    figure = Figure((10.4, 5.2), layout="constrained")
    # Real images and failures lie far out, and would squeeze the methods together.
    if 2 < len(sound) < len(rows):
        whole, near = figure.subplots(1, 2, width_ratios=(1, 2))
        whole.set_title("every row")
        near.set_title("the unflagged methods")
        views = [(whole, rows, [row for row in rows if row not in sound]), (near, sound, sound)]
    else:
        views = [(figure.subplots(), rows, rows)]
    legend: dict[str, Line2D] = {}
    for axes, shown, _ in views:
        legend |= _draw(axes, leaderboard, shown)
    figure.legend(legend.values(), legend, loc="outside right upper")
    figure.draw_without_rendering()  # where a name has room depends on the layout
    for axes, shown, named in views:
        marks = [(name(row) if row in named else "", _point(leaderboard, row)) for row in shown]
        label_marks(axes, marks)
    caption = (
        "Large marks are means, and dots are seeds. Hollow marks are flagged rows, which cannot be "
        "on the front. Stars are real images. A solid line joins one method's settings."
    )
    yield finish(figure, "trade-off.png", "Preference against quality", caption)


def _draw(axes: Axes, leaderboard: Leaderboard, rows: list[Row]) -> dict[str, Line2D]:
    """Returns the legend's entries."""
    quality, preference = leaderboard.board.quality, leaderboard.board.sort_by
    point = partial(_point, leaderboard)
    legend = {}
    for row in rows:
        if row.is_reference:
            axes.plot(*point(row), "*", color=GREY, ms=9)
            continue
        colour, marker = look(leaderboard, row)
        for result in row.finished if len(row.seeds) > 1 else ():
            seed = result.values[quality], result.values[preference]
            axes.plot(*zip(point(row), seed, strict=True), ".-", color=colour, lw=0.5, ms=3)
        fill = "white" if row.flags else colour
        axes.plot(*point(row), marker, color=colour, mfc=fill, ms=7, zorder=3)
        legend[short(row.first.method)] = Line2D([], [], color=colour, marker=marker, ls="")
    for variants in _curves(rows):
        colour, _ = look(leaderboard, variants[0])
        axes.plot(*zip(*map(point, variants), strict=True), color=colour, lw=1.2, alpha=0.6)
    if front := pareto_front(leaderboard):
        x, y = zip(*map(point, front), strict=True)
        [line] = axes.plot(x, y, "o:", color="black", lw=1, ms=12, mfc="none", mew=0.7)
        legend["Pareto front"] = line
    distances = [point(row)[0] for row in rows]
    if 0 < 8 * min(distances) < max(distances):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(0.1, 0.08)
    axes.set(xlabel=axis_label(leaderboard, quality), ylabel=axis_label(leaderboard, preference))
    return legend


def _curves(rows: list[Row]) -> list[list[Row]]:
    """The sound rows of each method that has several, in the board's order."""
    by_method: dict[str, list[Row]] = defaultdict(list)
    for row in _sound(rows):
        by_method[row.first.method].append(row)
    return [variants for variants in by_method.values() if len(variants) > 1]


def _sound(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.sound]


def _placed(leaderboard: Leaderboard) -> list[Row]:
    needed = {leaderboard.board.quality, leaderboard.board.sort_by}
    return [row for row in leaderboard.shown if needed <= set(row.metrics) & {*leaderboard.columns}]


def _point(leaderboard: Leaderboard, row: Row) -> Spot:
    return row.metrics[leaderboard.board.quality].mean, row.metrics[leaderboard.board.sort_by].mean

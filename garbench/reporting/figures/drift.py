"""What methods gain for their drift from the base, and where they start to fool the proxy."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.numbers import is_bound
from garbench.reporting.boards.sweeps import JUDGE, PROXY, Curve, curves, optimum
from garbench.reporting.figures.canvas import (
    BLUE,
    GREY,
    RED,
    Picture,
    axis_label,
    finish,
    look,
    panels,
    short,
)

_TICKS = (0, 0.25, 1, 2, 4, 8)


def against_drift(leaderboard: Leaderboard) -> Iterator[Picture]:
    if not (found := curves(leaderboard)):
        return
    best, metric = optimum(leaderboard), leaderboard.ranked_by
    figure = Figure((11, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    for axes, values, part in ((left, metric, "preference"), (right, PROXY, "proxy")):
        if best and not (part == "preference" and leaderboard.board.target_shares):
            axes.plot(best["drift"], best[part], color="black", lw=2, label="the optimum")
        for curve in found:
            _draw(axes, curve, values, *look(leaderboard, curve.rows[0]))
        _drift_axis(axes, found)
    left.set_ylabel(axis_label(leaderboard, metric))
    right.set_ylabel("the proxy's gain over the base")
    # Given outright, since matplotlib leaves out a label that begins with an underscore.
    lines = [line for line in right.lines if not str(line.get_label()).startswith("_child")]
    figure.legend(lines, [str(line.get_label()) for line in lines], loc="outside right upper")
    caption = (
        "The optimum reweights the base's samples by the proxy. No method can pass it on the "
        "right; on the left it may, by suiting the judge. Hollow marks are flagged, and an arrow "
        "means that the drift is at least that. Gains are in deviations of the real scores."
    )
    yield finish(figure, "drift.png", "Preference against drift", caption)


def fooling(leaderboard: Leaderboard) -> Iterator[Picture]:
    if not (swept := [curve for curve in curves(leaderboard) if len(curve.rows) > 1]):
        return
    figure, every = panels([curve.rows[0] for curve in swept], (2.5, 1.9))
    for axes, curve in zip(every, swept, strict=True):
        axes.set_title(short(curve.name))
        _draw(axes, curve, PROXY, GREY, "o")
        _draw(axes, curve, JUDGE, BLUE, "o")
        if row := curve.fools_from:
            axes.axvline(row.metrics[curve.drift].mean, color=RED, ls="--", lw=1)
            setting = short(f"{curve.option}={row.first.options[curve.option]:g}")
            axes.text(0.03, 0.95, f"from {setting}", color=RED, va="top", transform=axes.transAxes)
        _drift_axis(axes, swept)
    figure.supylabel("gain by the proxy (grey)\nand the judge (blue)", size=9)
    caption = (
        "The red line marks where a method starts to fool the proxy: it is flagged, or the judge "
        "confirms under a third of what the proxy gains over the run before."
    )
    yield finish(figure, "fooling.png", "The proxy beside the judge", caption)


def _draw(axes: Axes, curve: Curve, metric: str, colour: str, marker: str) -> None:
    rows = [row for row in curve.rows if metric in row.metrics]
    x, y = ([row.metrics[name].mean for row in rows] for name in (curve.drift, metric))
    axes.plot(x, y, color=colour, marker=marker, ms=5, lw=1.2, label=short(curve.name))
    for row, at in zip(rows, zip(x, y, strict=True), strict=True):
        if row.flags:
            axes.plot(*at, marker, color=colour, mfc="white", ms=6)
        if is_bound(row, curve.drift):
            axes.plot(*at, marker=5, color=colour, ms=9)  # a caret, pointing right


def _drift_axis(axes: Axes, shown: list[Curve]) -> None:
    """On a scale of roots, along which the optimum is nearly straight."""
    most = max(row.metrics[curve.drift].mean for curve in shown for row in curve.rows)
    axes.set_xscale("function", functions=(lambda x: abs(x) ** 0.5, lambda x: x**2))
    ticks = [tick for tick in _TICKS if tick <= max(1, most)]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(xlim=(0, 1.1 * max(1, most)), xlabel=short(f"{shown[0].drift}, in nats"))

"""What methods gain for their drift from the base, and where they start to fool the proxy."""

import math
from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from garbench.reporting.boards.captions import marks
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.sweeps import JUDGE, PROXY, Curve, along_scale, curves, optimum
from garbench.reporting.figures.canvas import (
    BLUE,
    GREY,
    RED,
    Drawing,
    axis_label,
    lay_out,
    look,
    panels,
    same_limits,
    short,
    wrapped,
)
from garbench.reporting.figures.labels import name_rows
from garbench.reporting.figures.scatter import MARKS, draw_rows, size_for
from garbench.storage.rules import BUDGET, CEILING

_TICKS = (0, 0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 16)
_ROOTS = (lambda x: abs(x) ** 0.5, lambda x: x**2)  # along which the optimum is nearly straight
_CROWD = 6


def against_drift(leaderboard: Leaderboard) -> Iterator[Drawing]:
    metric = leaderboard.preference
    if not (found := [c for c in curves(leaderboard) if all(metric in r.metrics for r in c.rows)]):
        return
    drift, said = found[0].drift, [MARKS, "An arrow means that the drift may be far greater."]
    metrics = drift, metric
    # Rows that were aimed at the budget land on each other, and are named in a view of their own.
    near = [c for c in found if all(abs(r.metrics[drift].mean / BUDGET - 1) < 0.2 for r in c.rows)]
    if leaderboard.has_budget and len(near) >= _CROWD:
        figure = Figure((6.4, 5.2))
        whole, close = figure.subplots(1, 2)
        close.set_title("near the budget")
        close.axvline(BUDGET, color=GREY, ls="--", lw=1)
        close.margins(0.25, 0.06)
        close.set_xscale("function", functions=_ROOTS)
        views = [(whole, found, [c for c in found if c not in near]), (close, near, near)]
    else:
        figure = Figure(size_for(len(found)))
        views = [(whole := figure.subplots(), found, found)]
    for axes, shown, _ in views:
        for curve in shown:
            last = curve.rows[-1]
            draw_rows(axes, curve.rows, metrics, *look(leaderboard, last), last in leaderboard.own)
    for row in (row for curve in found for row in curve.rows):
        whole.plot(*along_scale(row), color=look(leaderboard, row)[0], lw=0.9, alpha=0.7)
    if any(along_scale(curve.rows[0])[0] for curve in found):
        said.append("A thin line follows one training as what it changed is scaled.")
    _drift_axis(whole, found, BUDGET * leaderboard.has_budget, ticks=11 // len(views))
    whole.set_ylabel(axis_label(leaderboard, metric))
    figure.supxlabel(f"{short(drift)}, a lower bound on the drift, in nats (square-root scale)")
    if leaderboard.has_budget:
        _draw_guides(whole, leaderboard)
        figure.legend(loc="outside upper center", ncols=3)
        said.append(
            "The ceiling reweights the base by the judge. The optimum does so by the proxy, so a "
            "method that learns the preference better can pass it."
        )
    lay_out(figure)
    for axes, shown, named in views:
        names = {curve.rows[-1]: wrapped(curve.name, 3 / len(views)) for curve in named}
        name_rows(axes, [row for c in shown for row in c.rows], metrics, names, leaderboard.own)
    caption = " ".join(said + marks(leaderboard, leaderboard.shown))
    yield Drawing(figure, "drift.png", "Preference against drift", caption)


def _draw_guides(axes: Axes, leaderboard: Leaderboard) -> None:
    best, ceiling = optimum(leaderboard), leaderboard.reference(CEILING)
    axes.axvline(BUDGET, color=GREY, ls="--", lw=1, label=f"the budget, {BUDGET:g} nats")
    if best:  # most of a benchmark's submitted runs have none
        axes.plot(best["drift"], best["preference"], "k", lw=1.2, label="the proxy's optimum")
    if ceiling and leaderboard.preference in ceiling.metrics:
        height = ceiling.metrics[leaderboard.preference].mean
        axes.plot(BUDGET, height, "*", color="black", ms=11, label="the ceiling")


def fooling(leaderboard: Leaderboard) -> Iterator[Drawing]:
    if not (swept := [curve for curve in curves(leaderboard) if len(curve.rows) > 1]):
        return
    across = f"{short(swept[0].drift)}, a lower bound, in nats (square-root scale)"
    labels = across, "gain by the proxy (grey)\nand the judge (blue)"
    figure, every = panels([curve.rows[0] for curve in swept], (2.5, 1.9), labels)
    for axes, curve in zip(every, swept, strict=True):
        axes.set_title(wrapped(short(curve.name), 2.5))
        draw_rows(axes, curve.rows, (curve.drift, PROXY), GREY, "o")
        draw_rows(axes, curve.rows, (curve.drift, JUDGE), BLUE, "o")
        if row := curve.fools_from:
            axes.axvline(row.metrics[curve.drift].mean, color=RED, ls="--", lw=1)
            setting = short(f"{curve.option}={row.first.options[curve.option]:g}")
            axes.text(0.03, 0.95, f"from {setting}", color=RED, va="top", transform=axes.transAxes)
        _drift_axis(axes, swept, ticks=6)
    same_limits(every)
    caption = (
        "The red line marks where a method starts to fool the proxy: it is flagged, or the judge "
        "confirms under a third of what the proxy gains over the run before."
    )
    yield Drawing(figure, "fooling.png", "The proxy beside the judge", caption)


def _drift_axis(axes: Axes, shown: list[Curve], least: float = 0, ticks: int = 11) -> None:
    most = max(1, least, *(row.metrics[c.drift].mean for c in shown for row in c.rows))
    most = max([most, *(drift for c in shown for drift in along_scale(c.rows[0])[0])])
    axes.set_xscale("function", functions=_ROOTS)
    within = [tick for tick in _TICKS if tick <= 1.3 * most]
    within = within[:: math.ceil(len(within) / ticks)]
    axes.set_xticks(within, [f"{tick:g}" for tick in within])
    axes.set_xlim(0, 1.3 * most)

"""A study's pictures: its history, its options' importance, and its Pareto front."""

from collections.abc import Callable, Iterator
from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from garbench.reporting.figures.canvas import BLUE, GREY, ORANGE, RED, Drawing, pictures
from garbench.tuning.search import FEWEST_PEERS, importances
from garbench.tuning.study import Study, Trial


def plots(study: Study) -> dict[str, bytes]:
    """PNG files, by name."""
    return {picture.file: picture.content for picture in pictures(_drawings(study))}


def _drawings(study: Study) -> Iterator[Drawing]:
    for name, paint in {"history": _history, "importance": _importance, "pareto": _pareto}.items():
        figure = Figure((7.5, 4.2), dpi=120)
        paint(study, axes := figure.add_subplot(title=f"{study.title}, by the validator"))
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside right center")
        yield Drawing(figure, f"{name}.png")


def _history(study: Study, axes: Axes) -> None:
    metric = study.objective.metric
    _scatter(study, axes, lambda trial: trial.number)
    if pruned := [trial for trial in study.trials if trial.state == "pruned"]:
        last = [trial.curve[max(trial.curve)] for trial in pruned]
        axes.plot([t.number for t in pruned], last, "v", color=GREY, label="pruned, when stopped")
    if failed := [trial.number for trial in study.trials if trial.state == "failed"]:
        along_bottom = axes.get_xaxis_transform()
        axes.plot(failed, [0.02] * len(failed), "ks", transform=along_bottom, label="failed")
    if feasible := study.feasible:
        better = max if study.objective.directions[metric] == "higher" else min
        best = list(accumulate((trial.values[metric] for trial in feasible), better))
        numbers = [*(trial.number for trial in feasible), study.trials[-1].number]
        axes.step(numbers, [*best, best[-1]], where="post", color=BLUE, lw=1, label="best so far")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="trial (0 is the defaults)", ylabel=_label(study, metric))


def _importance(study: Study, axes: Axes) -> None:
    shares = importances(study)
    if not shares:
        note = f"Importance takes {FEWEST_PEERS} finished trials without a flag."
        axes.text(0.5, 0.5, note, ha="center", color=GREY)
        axes.set_axis_off()
        return
    axes.bar_label(axes.barh(list(shares), list(shares.values()), color=BLUE), fmt=" %.2f")
    axes.invert_yaxis()
    count = len(study.sound)
    axes.set(xlim=(0, 1), xlabel=f"importance (PED-ANOVA, from {count} trials)")


def _pareto(study: Study, axes: Axes) -> None:
    metric, quality = study.objective.metric, study.objective.quality
    _scatter(study, axes, lambda trial: trial.values[quality])
    if front := study.front:
        points = [(trial.values[quality], trial.values[metric]) for trial in front]
        x, y = zip(*points, strict=True)
        axes.plot(x, y, "o-", color=GREY, lw=1, ms=12, fillstyle="none", label="Pareto front")
        for trial, point in zip(front, points, strict=True):
            axes.annotate(str(trial.number), point, (7, 7), textcoords="offset points", size=8)
    if quality in study.floors:
        axes.axvline(study.floors[quality], color=ORANGE, ls=":", label=f"floor on {quality}")
    axes.margins(0.08)
    axes.set(xlabel=_label(study, quality), ylabel=_label(study, metric))


def _scatter(study: Study, axes: Axes, x: Callable[[Trial], float]) -> None:
    """The objective of every complete trial, marked by whether it could have won."""
    complete, feasible = [t for t in study.trials if t.state == "complete"], study.feasible
    groups = {
        "feasible": (feasible, "o", BLUE, 6),
        "misses a floor": ([t for t in study.sound if t not in feasible], "d", ORANGE, 6),
        "flagged": ([t for t in complete if t.flags], "x", RED, 6),
        "best": ([study.best] if study.best else [], "*", BLUE, 15),
    }
    for label, (trials, marker, colour, size) in groups.items():
        if trials:
            values = [trial.values[study.objective.metric] for trial in trials]
            axes.plot([x(t) for t in trials], values, marker, color=colour, ms=size, label=label)


def _label(study: Study, metric: str) -> str:
    return f"{metric} ({study.objective.directions[metric]} is better)"

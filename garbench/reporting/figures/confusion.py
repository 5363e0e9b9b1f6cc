"""What samples do for a classifier, from values named like `confusion/with/6/4`."""

import math
import re
from collections.abc import Iterator

import numpy as np

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.rows import Row
from garbench.reporting.figures.canvas import Drawing, generators, panels


def matrix(row: Row, which: str) -> np.ndarray:
    """In percent, with the true classes down the side."""
    count = sum(bool(re.fullmatch(rf"confusion/{which}/\d+/\d+", name)) for name in row.metrics)
    classes = range(math.isqrt(count))
    means = [[row.metrics[f"confusion/{which}/{i}/{j}"].mean for j in classes] for i in classes]
    percent: np.ndarray = 100 * np.array(means)
    return percent


def confusion_gain(leaderboard: Leaderboard) -> Iterator[Drawing]:
    if not (rows := [row for row in generators(leaderboard) if matrix(row, "with").size]):
        return
    figure, every = panels(rows, (4.8, 3.7), across=2)
    for axes, row in zip(every, rows, strict=True):
        without = matrix(row, "without")
        shading = axes.imshow(without, cmap="Blues", vmin=0, vmax=100)
        for (true, seen), gain in np.ndenumerate(matrix(row, "with") - without):
            if abs(gain) >= 0.25:
                ink = "white" if without[true, seen] > 55 else "black"
                axes.text(seen, true, f"{gain:+.1f}", ha="center", va="center", size=7, color=ink)
        classes = range(len(without))
        axes.set(xticks=classes, yticks=classes, xlabel="taken for", ylabel="true class")
    figure.colorbar(shading, ax=every, shrink=0.5, label="% without the samples")
    caption = (
        "Numbers are the change, in points, when the samples join the rarest class; changes under "
        "0.25 are left out. After the paper's Figure 11."
    )
    yield Drawing(figure, "confusion.png", "Confusion gain", caption)

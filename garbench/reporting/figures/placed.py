"""Figures made of the samples themselves."""

from collections.abc import Iterable, Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from PIL import Image

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.figures.canvas import (
    BLUE,
    GREY,
    Drawing,
    generators,
    name,
    panels,
    same_limits,
    short,
)
from garbench.reporting.figures.scores import UNITS, previewed, scores_of
from garbench.storage.thumbnails import unpack

Spot = tuple[float, float]
MOST_BANDS = 6


def score_axis(leaderboard: Leaderboard) -> Iterator[Drawing]:
    rows, real = previewed(leaderboard), leaderboard.reference("real")
    rows = [row for place, row in enumerate(rows) if place < MOST_BANDS or row in leaderboard.own]
    bands = [
        (f"{name(row)}\n{short(preview.condition)}".strip(), preview)
        for row in ([real, *rows] if real else rows)
        for preview in row.first.previews
        if preview.axis_scores
    ]
    if not rows or not any(preview.axis for _, preview in bands):
        return
    scores = np.clip([score for _, preview in bands for score in preview.axis_scores], -5, 5)
    low, high = scores.min() - 0.2, scores.max() + 0.2
    figure = Figure((8.6, 0.78 * len(bands) + 0.6))
    axes = figure.subplots()
    for band, (_, preview) in enumerate(bands):
        own = np.clip(preview.axis_scores, -5, 5)
        axes.axhline(band + 0.42, color="#cccccc", lw=0.7)
        axes.plot(own, [band + 0.42] * len(own), ".", color=BLUE)
        images = unpack(preview.axis) if preview.axis else []
        slots = np.linspace(low, high, 2 * len(images) + 1)[1::2]
        for image, slot, score in zip(images, slots, own, strict=False):
            axes.plot([slot, score], [band + 0.16, band + 0.42], color=GREY, lw=0.4)
            _place(axes, image, (slot, band - 0.16), points=34.5)
    attribute = short(next(iter(bands[0][1].scores)))
    label = "each row's condition" if leaderboard.board.conditional else attribute
    axes.set_yticks(range(len(bands)), [label for label, _ in bands])
    axes.set(xlim=(low, high), ylim=(len(bands) - 0.5, -0.5), xlabel=f"judge's score for {label}")
    axes.spines.left.set_visible(False)
    axes.tick_params(left=False)
    caption = (
        "The first rows' samples, at the 5th, 15th, … 95th percentiles of the first seed. Scores "
        f"are {UNITS}, cut off at ±5. After the paper's Figure 8."
    )
    yield Drawing(figure, "score-axis.jpg", "Samples along the score", caption)


def plane(leaderboard: Leaderboard) -> Iterator[Drawing]:
    rows = [] if leaderboard.board.conditional else previewed(leaderboard)
    if not rows or len(named := list(rows[0].first.previews[0].scores)) < 2:
        return
    first, second = named[:2]
    real = [scores_of(leaderboard.reference("real"), a, "") for a in (first, second)]
    labels = [f"the judge's score for {short(each)}" for each in (first, second)]
    figure, every = panels(rows, (4.2, 4.2) if len(rows) > 1 else (6, 6), labels, across=2)
    for axes, row in zip(every, rows, strict=True):
        scores = row.first.previews[0].scores
        axes.plot(*real, ".", color="#c5c5c5", ms=4)
        axes.plot(scores[first], scores[second], ".", color=BLUE, ms=3)
    same_limits(every)
    for axes, row in zip(every, rows, strict=True):
        preview = row.first.previews[0]
        images = unpack(preview.samples) if preview.samples else []
        spots = zip(preview.scores[first], preview.scores[second], strict=True)
        _place_apart(axes, zip(images, spots, strict=False), points=23)
    caption = (
        "Grey dots are real images, and blue ones the first seed's samples, pictured where there "
        f"is room. Scores are {UNITS}. After the paper's Figure 9."
    )
    yield Drawing(figure, "plane.jpg", "Two attributes", caption)


def neighbours(leaderboard: Leaderboard) -> Iterator[Drawing]:
    found = [(row, row.first.previews[:1]) for row in generators(leaderboard)]
    shown = [(row, p.neighbours) for row, first in found for p in first if p.neighbours]
    if not shown:
        return
    figure, every = panels([row for row, _ in shown], (2.5, 1.65))
    for axes, (_, thumbnails) in zip(every, shown, strict=True):
        tiles = np.stack([np.asarray(image) for image in unpack(thumbnails)])
        columns = tiles.reshape(-1, thumbnails.columns * tiles.shape[1], *tiles.shape[2:])
        axes.imshow(np.concatenate(list(columns), 1))
        axes.axhline(tiles.shape[1] - 0.5, color=BLUE, lw=1.5)
        axes.set_axis_off()
    caption = (
        "Above the line are samples, and under each are the training images nearest to it in "
        "pixels. After the paper's Figure 14."
    )
    yield Drawing(figure, "neighbours.jpg", "Nearest training images", caption)


def _place_apart(axes: Axes, images: Iterable[tuple[Image.Image, Spot]], points: float) -> None:
    """Leaves out each image that would cover an earlier one."""
    side = points * axes.figure.dpi / 72
    taken: list[np.ndarray] = []
    for image, at in images:
        centre = axes.transData.transform(at)
        if all(np.abs(centre - other).max() > side for other in taken):
            taken.append(centre)
            _place(axes, image, at, points)


def _place(axes: Axes, image: Image.Image, at: Spot, points: float) -> None:
    box = OffsetImage(np.asarray(image), zoom=points / max(image.size))
    axes.add_artist(AnnotationBbox(box, at, frameon=False, pad=0)).set_in_layout(False)

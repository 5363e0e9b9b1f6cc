"""Names beside a plot's marks, each where it covers the least."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from garbench.reporting.boards.rows import Row
from garbench.reporting.figures.scatter import Metrics, means

# Offsets in points, in order of preference.
_SIDES = ((7, 6), (7, -6), (-7, 6), (-7, -6), (9, 0), (-9, 0), (0, 11), (0, -11))
# Where those are all taken.
_AFAR = [
    (round(reach * math.cos(turn * math.pi / 6)), round(reach * math.sin(turn * math.pi / 6)))
    for reach in (22, 36, 54, 80, 110)
    for turn in range(12)
]
_MARK_PIXELS = 14
_GAP_PIXELS = 6  # Two names that touch read as one.
_HALO = withStroke(linewidth=2.5, foreground="white")


def name_rows(
    axes: Axes,
    rows: Sequence[Row],
    metrics: Metrics,
    names: Mapping[Row, str],
    bold: Collection[Row] = (),
) -> None:
    """Call it once the figure is laid out. The names keep clear of all the `rows`."""
    spots = dict(zip(rows, zip(*means(rows, metrics), strict=True), strict=True))
    corners = axes.transData.transform([*spots.values()]) - _MARK_PIXELS / 2
    taken, sides = np.hstack([corners, corners + _MARK_PIXELS]), np.array([*_SIDES, *_AFAR])
    for row in sorted(names, key=lambda row: row not in bold):
        text, at = names[row], spots[row]
        note = axes.annotate(text, at, (0, 0), textcoords="offset points", size=7.5, va="center")
        note.set(color="#333333", zorder=4, in_layout=False, path_effects=[_HALO])
        if row in bold:
            note.set(color="black", weight="bold", size=9)
        box = note.get_window_extent()
        # It is measured once. Left of its mark it ends there, and above or below it is centred.
        shifts = sides * axes.figure.dpi / 72
        shifts[:, 0] += box.width * (np.sign(sides[:, 0]) - 1) / 2
        boxes = box.extents + np.tile(shifts, 2)
        outside = box.width * box.height - _overlap(boxes, np.array([axes.bbox.extents]))
        best = np.round(_overlap(boxes, taken) + outside).argmin()
        side = tuple(sides[best])
        note.xyann = side
        note.set_horizontalalignment("left" if side[0] > 0 else "right" if side[0] else "center")
        taken = np.vstack([taken, boxes[best] + [-_GAP_PIXELS, 0, _GAP_PIXELS, 0]])
        line = {"arrowstyle": "-", "color": "#555555", "lw": 0.5, "shrinkA": 0}
        axes.annotate("", at, side, textcoords="offset points", arrowprops=line)


def _overlap(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each box's area over all the others, in pixels. A box is its left, bottom, right and top."""
    low = np.maximum(boxes[:, None, :2], others[:, :2])
    high = np.minimum(boxes[:, None, 2:], others[:, 2:])
    areas: np.ndarray = (high - low).clip(0).prod(2).sum(1)
    return areas

"""Names beside a plot's marks, each where it covers the least."""

import math
from collections.abc import Collection, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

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
    taken = [Bbox.from_bounds(x, y, _MARK_PIXELS, _MARK_PIXELS) for x, y in corners]
    for row in sorted(names, key=lambda row: row not in bold):
        text, at = names[row], spots[row]
        note = axes.annotate(text, at, (0, 0), textcoords="offset points", size=7.5, va="center")
        note.set(color="#333333", zorder=4, in_layout=False, path_effects=[_HALO])
        if row in bold:
            note.set(color="black", weight="bold", size=9)
        covered = {}
        for side in (*_SIDES, *_AFAR):
            covered[side] = _covered(_moved(note, side), taken, axes.bbox)
            if not covered[side]:
                break
        side = min(covered, key=covered.__getitem__)
        taken.append(_moved(note, side).padded(_GAP_PIXELS, 0))
        line = {"arrowstyle": "-", "color": "#555555", "lw": 0.5, "shrinkA": 0}
        axes.annotate("", at, side, textcoords="offset points", arrowprops=line)


def _moved(note: Annotation, side: tuple[int, int]) -> Bbox:
    note.xyann = side
    note.set_horizontalalignment("left" if side[0] > 0 else "right" if side[0] else "center")
    return note.get_window_extent()


def _covered(box: Bbox, taken: Sequence[Bbox], frame: Bbox) -> int:
    """Its area over the others and outside the frame, in pixels."""

    def shared(other: Bbox) -> float:
        both = Bbox.intersection(box, other)
        return 0 if both is None else both.width * both.height

    return round(sum(map(shared, taken)) + shared(box) - shared(frame))

"""Names beside a plot's marks, each where it covers the least."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

from garbench.reporting.figures.canvas import Spot

# Offsets in points, in order of preference.
_SIDES = ((7, 6), (7, -6), (-7, 6), (-7, -6), (9, 0), (-9, 0), (0, 11), (0, -11))
_MARK_PIXELS = 14
_HALO = withStroke(linewidth=2.5, foreground="white")


def label_marks(axes: Axes, marks: Sequence[tuple[str, Spot]]) -> None:
    """Call it once the figure is laid out. A mark with no name is only kept clear."""
    corners = axes.transData.transform([at for _, at in marks]) - _MARK_PIXELS / 2
    taken = [Bbox.from_bounds(x, y, _MARK_PIXELS, _MARK_PIXELS) for x, y in corners]
    for text, at in marks:
        if text:
            note = axes.annotate(
                text, at, (0, 0), textcoords="offset points", size=7.5, va="center"
            )
            note.set(color="#333333", zorder=4, in_layout=False, path_effects=[_HALO])
            covered = {side: _covered(_moved(note, side), taken, axes.bbox) for side in _SIDES}
            taken.append(_moved(note, min(covered, key=covered.__getitem__)))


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

"""What the figures share: style, layout, and saving."""

import math
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from garbench.core.images import encoded
from garbench.reporting.boards.cells import heading
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.rows import Row

STYLE = {
    "text.parse_math": False,  # users' names stay text
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.dpi": 100,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY = COLOURS = (
    *("#0072b2", "#d55e00", "#009e73"),
    *("#e69f00", "#cc79a7", "#56b4e9"),
)
GREY, MARKERS = "#777777", "osD^v"
Spot = tuple[float, float]


class Picture(NamedTuple):
    file: str
    title: str
    caption: str
    content: bytes
    figure: Figure | None = None
    """Kept only until it is known whether a PDF is wanted."""


def finish(figure: Figure, file: str, title: str, caption: str) -> Picture:
    """`file` ends in .jpg if the figure holds images, and else in .png."""
    canvas = FigureCanvasAgg(figure)
    pixels, size = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    if file.endswith(".jpg"):
        content = encoded(image, "JPEG", quality=85, subsampling=0, optimize=True)
    else:
        content = encoded(image.quantize(128, Image.Quantize.MAXCOVERAGE), optimize=True)
    return Picture(file, title, caption, content, figure)


def panels(
    rows: Sequence[Row], size: tuple[float, float], across: int = 4, shared: bool = True
) -> tuple[Figure, list[Axes]]:
    """A titled panel for each row, each of `size` inches."""
    columns = min(across, len(rows))
    lines = math.ceil(len(rows) / columns)
    figure = Figure((size[0] * columns + 0.6, size[1] * lines + 0.6), layout="constrained")
    grid = figure.subplots(lines, columns, sharex=shared, sharey=shared, squeeze=False)
    every: list[Axes] = list(grid.flat)
    for axes, row in zip(every, rows, strict=False):
        axes.set_title(name(row))
        axes.tick_params(labelbottom=True)
    for spare in every[len(rows) :]:
        spare.remove()
    return figure, every[: len(rows)]


def name(row: Row) -> str:
    return short(row.label) + " †" * bool(row.flags)


def short(text: str) -> str:
    return (line[:35] + "…") if len(line := " ".join(text.split())) > 36 else line


def whole(text: str) -> str:
    return textwrap.fill(text, 36, break_on_hyphens=False)


def axis_label(leaderboard: Leaderboard, metric: str) -> str:
    return short(heading(leaderboard, metric))


def generators(leaderboard: Leaderboard) -> list[Row]:
    return [row for row in leaderboard.shown if row.finished and not row.is_reference]


def real_row(leaderboard: Leaderboard) -> Row | None:
    return leaderboard.reference("real")


def look(leaderboard: Leaderboard, row: Row) -> tuple[str, str]:
    """A method's colour and marker, the same in each of a board's figures."""
    index = sorted({each.first.method for each in generators(leaderboard)}).index(row.first.method)
    return COLOURS[index % len(COLOURS)], MARKERS[index // len(COLOURS) % len(MARKERS)]

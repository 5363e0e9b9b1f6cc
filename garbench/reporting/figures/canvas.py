"""What the figures share: style, layout, and saving."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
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
    "axes.titley": 1.0,  # or each draw measures the axes to place it
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.dpi": 100,
    "figure.labelsize": 9,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY = COLOURS = (
    *("#0072b2", "#d55e00", "#009e73"),
    *("#e69f00", "#cc79a7", "#56b4e9"),
)
GREY, MARKERS = "#777777", "osD^v"
_LETTERS_AN_INCH = 11


class Drawing(NamedTuple):
    figure: Figure
    file: str
    """It ends in .jpg if the figure holds images, and else in .png."""
    title: str = ""
    caption: str = ""


class Picture(NamedTuple):
    file: str
    title: str
    caption: str
    content: bytes

    @property
    def is_pdf(self) -> bool:
        return self.file.endswith(".pdf")


def pictures(drawings: Iterator[Drawing], pdf: bool = False) -> list[Picture]:
    """They are drawn as they are asked for, and so in our style. With `pdf`, each comes twice."""
    found = []
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables show such names in full
        for figure, file, title, caption in drawings:
            for each in [file, f"{file[:-4]}.pdf"] if pdf else [file]:
                found.append(Picture(each, title, caption, _saved(figure, each[-3:])))
    return found


def _saved(figure: Figure, form: str) -> bytes:
    if form == "pdf":
        figure.savefig(file := io.BytesIO(), format=form, dpi=300, metadata={"CreationDate": None})
        return file.getvalue()
    # `savefig` would draw it twice.
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    if form == "jpg":
        return encoded(image, "JPEG", quality=85, subsampling=0, optimize=True)
    return encoded(image.quantize(128, Image.Quantize.MAXCOVERAGE), optimize=True)


def lay_out(figure: Figure) -> None:
    """For good, since what has room depends on it."""
    FigureCanvasAgg(figure)  # or each text that is measured makes a renderer of its own
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine("none")


def panels(
    rows: Sequence[Row], size: tuple[float, float], labels: Sequence[str] = (), across: int = 4
) -> tuple[Figure, list[Axes]]:
    """A titled panel of `size` inches for each row. With `labels`, only outer ones have scales.

    Matplotlib's layout and its shared axes would take most of a report's time, and grow with the
    square of the rows. So the margins are fixed, and `same_limits` stands in for sharing.
    """
    titles, columns = [wrapped(name(row), size[0]) for row in rows], min(across, len(rows))
    gap = 0.2 if labels else 0.6
    above = gap + 0.15 * max(title.count("\n") + 1 for title in titles)
    lines, tall = math.ceil(len(rows) / columns), size[1] - 0.35
    width, height = size[0] * columns + 0.8, (tall + above) * lines + 0.7
    figure, every = Figure((width, height), layout="none"), list[Axes]()  # type: ignore[arg-type]
    for place, title in enumerate(titles):
        line, column = divmod(place, columns)
        left, top = 0.85 + column * size[0], height - 0.15 - above - line * (tall + above)
        box = left / width, (top - tall) / height, (size[0] - gap) / width, tall / height
        every.append(axes := figure.add_axes(box))
        axes.set_title(title)
        axes.xaxis.set_visible(not labels or place + columns >= len(rows))
        axes.yaxis.set_visible(not labels or column == 0)
    if labels:
        figure.supxlabel(labels[0], y=0.08 / height)
        figure.supylabel(labels[1], x=0.08 / width)
    return figure, every


def same_limits(every: Sequence[Axes]) -> None:
    across, up = np.hstack([(axes.get_xlim(), axes.get_ylim()) for axes in every])
    for axes in every:
        axes.set(xlim=(across.min(), across.max()), ylim=(up.min(), up.max()))


def wrapped(text: str, inches: float) -> str:
    return textwrap.fill(text, int(inches * _LETTERS_AN_INCH), break_on_hyphens=False)


def name(row: Row) -> str:
    return short(row.label) + " †" * bool(row.flags)


def short(text: str) -> str:
    return (line[:35] + "…") if len(line := " ".join(text.split())) > 36 else line


def axis_label(leaderboard: Leaderboard, metric: str) -> str:
    return short(heading(leaderboard, metric))


def generators(leaderboard: Leaderboard) -> list[Row]:
    return [row for row in leaderboard.shown if row.finished and not row.is_reference]


def look(leaderboard: Leaderboard, row: Row) -> tuple[str, str]:
    """A method's colour and marker, the same in each of a board's figures."""
    index = sorted({each.first.method for each in generators(leaderboard)}).index(row.first.method)
    return COLOURS[index % len(COLOURS)], MARKERS[index // len(COLOURS) % len(MARKERS)]

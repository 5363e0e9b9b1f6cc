"""What the figures share: style, layout, and saving."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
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
    file = io.BytesIO()
    if form == "pdf":
        figure.savefig(file, format=form, dpi=300, metadata={"CreationDate": None})
        return file.getvalue()
    figure.savefig(file, format="png")
    image = Image.open(file).convert("RGB")
    if form == "jpg":
        return encoded(image, "JPEG", quality=85, subsampling=0, optimize=True)
    return encoded(image.quantize(128, Image.Quantize.MAXCOVERAGE), optimize=True)


def panels(
    rows: Sequence[Row], size: tuple[float, float], across: int = 4, shared: bool = True
) -> tuple[Figure, list[Axes]]:
    """A titled panel for each row, each of `size` inches."""
    columns = min(across, len(rows))
    lines = math.ceil(len(rows) / columns)
    figure, every = Figure((size[0] * columns + 0.6, size[1] * lines + 0.6)), list[Axes]()
    for place, row in enumerate(rows, 1):
        first = every[0] if every and shared else None
        axes = figure.add_subplot(lines, columns, place, sharex=first, sharey=first)
        axes.set_title(wrapped(name(row), size[0]))
        axes.tick_params(labelleft=not shared or (place - 1) % columns == 0)
        every.append(axes)
    return figure, every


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

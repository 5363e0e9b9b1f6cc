"""Each painter draws from any board that supports it, and gives nothing for the others."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence

import matplotlib

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.figures import confusion, curves, drift, placed, scores, shares, trade_off
from garbench.reporting.figures.canvas import STYLE, Picture

Painter = Callable[[Leaderboard], Iterator[Picture]]
PAINTERS = (
    trade_off.trade_off,
    drift.against_drift,
    drift.fooling,
    curves.learning_curves,
    shares.class_shares,
    scores.densities,
    placed.score_axis,
    placed.plane,
    confusion.confusion_gain,
    placed.neighbours,
)


def figures(
    leaderboard: Leaderboard,
    pdf: bool = False,
    painters: Sequence[Painter] = PAINTERS,
) -> list[Picture]:
    """With `pdf`, each comes a second time as one."""
    found = []
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables show such names in full
        for picture in (picture for paint in painters for picture in paint(leaderboard)):
            found.append(shown := picture._replace(figure=None))
            if pdf and picture.figure:
                picture.figure.savefig(
                    file := io.BytesIO(), format="pdf", dpi=300, metadata={"CreationDate": None}
                )
                found.append(shown._replace(file=f"{shown.file[:-4]}.pdf", content=file.getvalue()))
    return found

"""Each painter draws from any board that supports it, and gives nothing for the others."""

import warnings

import matplotlib

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.figures import confusion, curves, placed, scores, shares, trade_off
from garbench.reporting.figures.canvas import STYLE, Picture

_PAINTERS = (
    trade_off.trade_off,
    curves.learning_curves,
    shares.class_shares,
    scores.densities,
    placed.score_axis,
    placed.plane,
    confusion.confusion_gain,
    placed.neighbours,
)


def figures(leaderboard: Leaderboard) -> list[Picture]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables show such names in full
        return [picture for paint in _PAINTERS for picture in paint(leaderboard)]

"""Each painter draws from any board that supports it, and gives nothing for the others."""

from collections.abc import Callable, Iterator, Sequence

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.figures import confusion, curves, drift, placed, scores, shares, trade_off
from garbench.reporting.figures.canvas import Drawing, Picture, pictures

Painter = Callable[[Leaderboard], Iterator[Drawing]]
PAINTERS = (
    drift.against_drift,  # a page opens on the first that it has
    trade_off.trade_off,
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
    leaderboard: Leaderboard, pdf: bool = False, painters: Sequence[Painter] = PAINTERS
) -> list[Picture]:
    return pictures((drawing for paint in painters for drawing in paint(leaderboard)), pdf)

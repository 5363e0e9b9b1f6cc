"""The spread of the judge's scores."""

from collections.abc import Iterator

import numpy as np

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.rows import Row
from garbench.reporting.figures.canvas import (
    COLOURS,
    Drawing,
    generators,
    panels,
    same_limits,
    short,
)

UNITS = "in standard deviations from the real mean"


def scores_of(row: Row | None, attribute: str, condition: str) -> list[float]:
    """Of every seed."""
    previews = [each for result in (row.finished if row else ()) for each in result.previews]
    return [s for p in previews if p.condition == condition for s in p.scores.get(attribute, ())]


def previewed(leaderboard: Leaderboard) -> list[Row]:
    """The generators with scores. A classifier's scores only repeat the class shares."""
    if any(ranker.unit == "labels" for ranker in leaderboard.board.rankers.values()):
        return []
    return [row for row in generators(leaderboard) if row.first.previews]


def densities(leaderboard: Leaderboard) -> Iterator[Drawing]:
    if not (rows := previewed(leaderboard)):
        return
    conditions = [preview.condition for preview in rows[0].first.previews]
    named = list(rows[0].first.previews[0].scores)
    attributes = [a for a in named if not (a.startswith("not-") and a[4:] in named)]
    for number, attribute in enumerate(attributes, 1):
        real = scores_of(leaderboard.reference("real"), attribute, conditions[0])
        drawn = [[scores_of(row, attribute, c) for c in conditions] for row in rows]
        # One row far off the scale, as one that fools the judge may be, must not squash the rest.
        pooled = np.concatenate([real, *(scores for row in drawn for scores in row)])
        edges = np.linspace(max(pooled.min(), -5) - 0.01, min(pooled.max(), 5) + 0.01, 31)
        labels = f"the judge's score for {short(attribute)}", "density"
        figure, every = panels(rows, (2.1, 1.3) if len(rows) > 3 else (3, 2), labels)
        legend = {}
        for axes, by_condition in zip(every, drawn, strict=True):
            if real:
                legend["real"] = axes.stairs(_density(real, edges), edges, fill=True, fc="#d5d5d5")
            for condition, scores, colour in zip(conditions, by_condition, COLOURS, strict=False):
                if scores:
                    outline = axes.stairs(_density(scores, edges), edges, color=colour, lw=1.3)
                    legend[short(condition) or "samples"] = outline
                    axes.plot(np.clip(np.mean(scores), -5, 5), 0, "o", color=colour, clip_on=False)
            axes.set_ylim(0, min(axes.get_ylim()[1], 1.5))
        same_limits(every)
        figure.legend(legend.values(), legend, loc="upper right", ncols=len(legend))
        caption = (
            f"Scores are {UNITS}, cut off at ±5, and dots are means. Seeds are pooled, and very "
            "tall peaks are cut short. After the paper's Figures 7 and 10."
        )
        yield Drawing(figure, f"density-{number}.png", f"Score density: {attribute}", caption)


def _density(scores: list[float], edges: np.ndarray) -> np.ndarray:
    return np.histogram(np.clip(scores, edges[0], edges[-1]), edges, density=True)[0]

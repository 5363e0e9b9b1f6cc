"""Differences between a board's rows, for any of its metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import pandas as pd

from garbench.core.errors import InputError
from garbench.reporting.boards.captions import doubts, marks
from garbench.reporting.boards.cells import ARROWS, Table
from garbench.reporting.boards.choosing import named_rows, picked, row_names
from garbench.reporting.boards.differences import MOST_SEEDS, Difference
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.numbers import OLD, decimals, number
from garbench.reporting.boards.rows import Row


@dataclass(frozen=True)
class Comparison:
    leaderboard: Leaderboard
    row: Row
    other: Row
    metric: str
    difference: Difference
    named: bool = False
    """Whether the user named its rows. It is then corrected for their pairs alone."""

    @property
    def verdict(self) -> str:
        """Of the row, against the other."""
        if not (real := self.difference.real):
            return "untested" if real is None else "undecided"
        higher = self.difference.estimate.mean > 0
        if way := self.leaderboard.columns.get(self.metric):
            return "better" if higher == (way == "higher") else "worse"
        return "higher" if higher else "lower"

    def as_json(self) -> dict[str, Any]:
        gap, low, high = self.difference.estimate
        return {
            "row": self.row.label,
            "against": self.other.label,
            "metric": self.metric,
            "difference": gap,
            "low": low,
            "high": high,
            "verdict": self.verdict,
            "seeds_to_settle": self.difference.seeds_to_settle,
            "comparisons": self.difference.comparisons,
            "board": self.leaderboard.board.key,
            "old_drift": self.row.old_drift or self.other.old_drift,
            "doubts": doubts(self.leaderboard, [self.row, self.other]),
        }


def compare(
    leaderboard: Leaderboard, rows: Sequence[Row] = (), metrics: Sequence[str] = ()
) -> list[Comparison]:
    """Every pair of these rows, on these metrics or else the headline ones.

    Without rows, each ranked one is set against the best, by default on what ranks them.
    """
    pairs, found = list(combinations(rows, 2)), []
    named = ((*pair, metric) for pair in pairs for metric in metrics or leaderboard.headline)
    for row, other, metric in named if rows else _against_best(leaderboard, metrics):
        if metric in row.metrics and metric in other.metrics:
            gap = leaderboard.difference(row, other, metric)
            gap = replace(gap, comparisons=len(pairs) or gap.comparisons)
            found.append(Comparison(leaderboard, row, other, metric, gap, bool(rows)))
    return found


def compare_named(
    leaderboards: Sequence[Leaderboard], rows: Sequence[str], metrics: Sequence[str]
) -> list[list[Comparison]]:
    """For each board that has any. Rows of different boards are never compared."""
    names = row_names(leaderboards, rows)
    measured = {name for each in leaderboards for row in each.rows for name in row.metrics}
    metrics = picked("metric", metrics, measured)
    chosen = [(each, named_rows(each, names)) for each in leaderboards]
    found = [compare(each, own, metrics) for each, own in chosen if own or not names]
    if leaderboards and not any(found):
        raise InputError("No board has two such rows to compare. Name two, or none for all.")
    return list(filter(None, found))


def comparison_table(title: str, comparisons: Sequence[Comparison]) -> Table:
    others = {each.other.label + OLD * each.other.old_drift for each in comparisons}
    cells = pd.DataFrame([_cells(each) for each in comparisons])
    if len(others) == 1:
        title, cells = f"{title}: each row less {others.pop()}", cells.drop(columns="against")
    count = comparisons[0].difference.comparisons
    named = f"the {count} pairs that you named" if count > 1 else "the one pair that you named"
    note = (
        f"± is the 95% interval over seeds. The verdicts on each metric are corrected for "
        f"{named if comparisons[0].named else 'all pairs of ranked rows'}. Seeds needed: by each "
        "row, to decide it. A row with one seed is untested."
    )
    rows = [row for each in comparisons for row in (each.row, each.other)]
    leaderboard = comparisons[0].leaderboard
    return title, cells, [*doubts(leaderboard, rows), note, *marks(leaderboard, rows)]


def _against_best(
    leaderboard: Leaderboard, metrics: Sequence[str]
) -> Iterator[tuple[Row, Row, str]]:
    best = leaderboard.best
    for row in leaderboard.rows:
        if best and row.rank and row is not best:
            yield from ((row, best, metric) for metric in metrics or [leaderboard.decider(row)])


def _cells(comparison: Comparison) -> dict[str, str]:
    leaderboard, metric = comparison.leaderboard, comparison.metric
    (gap, _, high), digits = comparison.difference.estimate, decimals(leaderboard, metric)
    margin = "" if high is None else f" ± {number(high - gap, digits)}"
    seeds = comparison.difference.seeds_to_settle or f">{MOST_SEEDS}"
    return {
        "row": comparison.row.label + OLD * comparison.row.old_drift,
        "against": comparison.other.label + OLD * comparison.other.old_drift,
        "metric": f"{metric} {ARROWS.get(leaderboard.columns.get(metric, ''), '')}".strip(),
        "difference": "+" * (round(gap, digits) > 0) + number(gap, digits) + margin,
        "verdict": comparison.verdict,
        "seeds needed": str(seeds) if comparison.verdict == "undecided" else "",
    }

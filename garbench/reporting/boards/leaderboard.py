"""Pools results into rows. Only seeds are pooled, and only one board's results share a table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Any, NamedTuple

from garbench.interfaces.metric import Direction
from garbench.storage.results import Board, Measurement, Result


class Estimate(NamedTuple):
    """A mean over seeds with its 95% Student interval; one seed gives no interval."""

    mean: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, values: Sequence[float]) -> "Estimate":
        mean = fmean(values)
        if len(values) < 2:
            return cls(mean)
        from scipy.special import stdtrit

        margin = float(stdtrit(len(values) - 1, 0.975)) * stdev(values) / len(values) ** 0.5
        return cls(mean, mean - margin, mean + margin)


@dataclass(frozen=True)
class Row:
    """One method, with one set of options, one version and one number of tuning trials."""

    results: Sequence[Result]
    """One for each seed, failed ones included."""
    metrics: dict[str, Estimate]
    ambiguous: bool
    """Whether another row has the same name, and only the code tells them apart."""
    published: bool = False
    """Whether it came with the package."""
    rank: int | None = None
    """Among its board's sound rows, from 1. Rows that tie share one."""

    @property
    def first(self) -> Result:
        return (self.finished or self.results)[0]

    @property
    def finished(self) -> list[Result]:
        return [result for result in self.results if result.error is None]

    @property
    def label(self) -> str:
        code = f"@{self.first.code[:6]}" if self.ambiguous else ""
        return " ".join(filter(None, (self.first.method, self.first.variant, code)))

    @property
    def name(self) -> str:
        """The label, for places that have no column of trials."""
        trials = f" ({self.first.trials} trials)" if self.first.trials else ""
        return self.label + trials + " (published)" * self.published

    @property
    def flags(self) -> list[str]:
        """A flag on any seed flags the row; so does a failure, which would bias the mean."""
        failed = ["failed"] if len(self.finished) < len(self.results) else []
        if any(result.problems for result in self.finished):
            failed.append("incomplete")  # the metric that failed may be one that raises flags
        return sorted({flag for result in self.results for flag in result.flags}) + failed

    @property
    def seeds(self) -> list[int]:
        return [result.seed for result in self.finished if result.seed is not None]

    @property
    def seconds(self) -> float | None:
        times = [result.seconds for result in self.finished if result.seconds is not None]
        return fmean(times) if times else None

    @property
    def hardware(self) -> list[str]:
        """What `seconds` was measured on."""
        used = [result.provenance for result in self.finished if result.provenance]
        return sorted(
            {p["hardware"] + (f" ×{p['threads']}" if p["device"] == "cpu" else "") for p in used}
        )

    def as_json(self) -> dict[str, Any]:
        first, board = self.first, self.first.board
        shared = ("kind", "trials", "samples", "own_network", "sampling_cost", "package", "code")
        return {
            "method": first.method,
            "variant": first.variant,
            "options": first.options,
            "dataset": board.dataset,
            "attr": board.attr,
            "preset": board.preset,
            "seeds": self.seeds,
            "flags": self.flags,
            "metrics": {name: estimate._asdict() for name, estimate in self.metrics.items()},
            **{name: getattr(first, name) for name in shared},
            "version": next((r.version for r in self.results if r.version), None),
            "predicted_shares": first.predicted_shares,
            "hardware": self.hardware,
            "seconds": self.seconds,
            "runs": [result.key for result in self.finished],
            "errors": [problem for result in self.results for problem in result.problems],
            "board": board.model_dump(mode="json"),
            "published": self.published,
            "rank": self.rank,
        }


@dataclass(frozen=True)
class Leaderboard:
    board: Board
    rows: Sequence[Row]
    """Sound rows, best first; then flagged and failed ones; then the reference rows."""
    columns: dict[str, Direction]
    results: Sequence[Result] = ()
    """What it was made from, oldest first, without the published ones."""


def make_leaderboards(
    results: Iterable[Result], published: Iterable[Result] = ()
) -> list[Leaderboard]:
    """`results` come oldest first, and a later one replaces an earlier one of the same seed.

    Published results are never pooled with them.
    """
    by_board: dict[str, tuple[list[Result], list[Result]]] = defaultdict(lambda: ([], []))
    for side, each in enumerate((results, published)):
        for result in each:
            by_board[result.board.key][side].append(result)
    return [_leaderboard(*sides) for sides in by_board.values()]


def _leaderboard(own: list[Result], published: list[Result]) -> Leaderboard:
    if any(result.kind == "reference" for result in own):
        published = [result for result in published if result.kind != "reference"]
    results = [*published, *own]
    board = results[-1].board
    newest = {k: m for result in results for k, m in result.measurements.items() if not m.error}
    rows = [*_rows(own, newest, published=False), *_rows(published, newest, published=True)]
    columns = {name: way for found in newest.values() for name, way in found.directions.items()}
    key = board.sort_by if board.sort_by in columns else next(iter(columns), "")
    sign = -1 if columns.get(key) == "higher" else 1

    def place(row: Row) -> tuple[bool, bool, bool, float]:
        value = sign * row.metrics[key].mean if key in row.metrics else float("inf")
        return row.first.kind == "reference", not row.finished, bool(row.flags), value

    def ranked(row: Row) -> Row:
        if any(place(row)[:3]) or key not in row.metrics:
            return row
        return replace(row, rank=1 + sum(place(other) < place(row) for other in rows))

    return Leaderboard(board, sorted(map(ranked, rows), key=place), columns, own)


def _rows(results: list[Result], newest: dict[str, Measurement], published: bool) -> list[Row]:
    by_row: dict[tuple[str, ...], dict[int | None, Result]] = defaultdict(dict)
    for result in results:
        options = repr(sorted(o for o in result.options.items() if o[0] not in result.unkeyed))
        row = (result.kind, result.method, options, str(result.trials), result.code)
        by_row[row][result.seed] = result
    groups = [sorted(seeds.values(), key=lambda r: r.seed or 0) for seeds in by_row.values()]
    names = Counter((g[0].method, g[0].variant, g[0].trials) for g in groups)
    return [
        Row(g, _estimates(g, newest), names[g[0].method, g[0].variant, g[0].trials] > 1, published)
        for g in groups
    ]


def _estimates(group: list[Result], newest: dict[str, Measurement]) -> dict[str, Estimate]:
    """Only values that every finished seed has, from the newest version of their metric."""
    finished = [result for result in group if result.error is None]
    values: dict[str, list[float]] = defaultdict(list)
    for result in finished:
        current = {
            name: value
            for metric, found in result.measurements.items()
            if not found.error and found.version == newest[metric].version
            for name, value in found.values.items()
        }
        for name, value in current.items():
            values[name].append(value)
    return {name: Estimate.of(seen) for name, seen in values.items() if len(seen) == len(finished)}

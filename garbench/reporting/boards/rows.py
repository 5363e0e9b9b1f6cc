"""Pools one board's results into rows. Only seeds are pooled."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from garbench.reporting.boards.differences import Estimate
from garbench.reporting.boards.names import row_names
from garbench.storage.results import Measurement, Result


@dataclass(frozen=True, eq=False)
class Row:
    """One method, with one set of options, one version and one number of tuning trials."""

    results: Sequence[Result]
    """One for each seed, failed ones included."""
    metrics: dict[str, Estimate]
    name: str
    """Brief, and no other row's on its board."""
    published: bool = False
    """Whether it came with the package."""
    rank: int | None = None
    """Among its board's sound rows, from 1. Rows that tie share one."""
    near_best: bool | None = None
    """Whether the seeds fail to tell it from the first row; `None` if that was not tested."""

    @property
    def first(self) -> Result:
        return (self.finished or self.results)[0]

    @property
    def finished(self) -> list[Result]:
        return [result for result in self.results if result.error is None]

    @property
    def is_reference(self) -> bool:
        return self.first.kind == "reference"

    @property
    def sound(self) -> bool:
        """Whether it competes."""
        return not (self.is_reference or self.flags)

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
    def queries(self) -> int | None:
        counts = [result.queries for result in self.finished if result.queries is not None]
        return round(fmean(counts)) if counts else None

    @property
    def hardware(self) -> list[str]:
        """What `seconds` was measured on."""
        used = [result.provenance for result in self.finished if result.provenance]
        return sorted(
            {p["hardware"] + (f" ×{p['threads']}" if p["device"] == "cpu" else "") for p in used}
        )

    def values(self, metric: str) -> list[float]:
        """One for each finished seed."""
        return [result.values[metric] for result in self.finished]


def make_rows(
    own: Sequence[Result], published: Sequence[Result], newest: dict[str, Measurement]
) -> list[Row]:
    """Of two results of one seed, the later one counts. `newest` has each metric's last version."""
    by_row: dict[tuple[bool, str], dict[int | None, Result]] = defaultdict(dict)
    for side, results in ((False, own), (True, published)):
        for result in results:
            options = sorted(o for o in result.options.items() if o[0] not in result.unkeyed)
            row = repr((result.kind, result.method, options, result.trials, result.code))
            by_row[side, row][result.seed] = result
    groups = [
        (sorted(seeds.values(), key=lambda result: result.seed or 0), side)
        for (side, _), seeds in by_row.items()
    ]
    names = row_names([(group[0], side) for group, side in groups])
    return [
        Row(group, _estimates(group, newest), name, side)
        for (group, side), name in zip(groups, names, strict=True)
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

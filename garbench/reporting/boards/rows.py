"""Pools one board's results into rows. Only seeds are pooled."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from garbench.reporting.boards.differences import Draw, Estimate, Seeds
from garbench.reporting.boards.names import PUBLISHED, row_names
from garbench.storage.results import CURVE, Measurement, Result
from garbench.storage.rules import with_budget


@dataclass(frozen=True, eq=False)
class Row:
    """One method, with one set of options, one version and one number of tuning trials."""

    results: Sequence[Result]
    """One for each draw, failed ones included."""
    metrics: dict[str, Estimate]
    name: str
    """Brief. Only a published row and one of the user's own may share it."""
    published: bool = False
    """Whether it came with the package."""
    rank: int | None = None
    """Among its board's sound rows, from 1. Rows that tie share one."""
    ranks: tuple[int, int] | None = None
    """The best and the worst rank that the seeds allow, among the rows that have several."""
    near_best: bool | None = None
    """Whether the seeds fail to tell it from the first row; `None` if that was not tested."""
    board_flags: Sequence[str] = ()
    """Those that follow from the board's reference rows."""
    old_drift: bool = False
    """Whether its drift is from an earlier version of the metric than another row's."""
    scores: dict[str, dict[Draw, float]] = field(default_factory=dict)
    """By metric, the value of each run that has one."""

    @property
    def label(self) -> str:
        return self.name + PUBLISHED * (self.published and not self.is_reference)

    @property
    def first(self) -> Result:
        return (self.finished or self.results)[0]

    @cached_property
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
        raised = {flag for result in self.results for flag in result.flags}
        return [*sorted(raised), *self.board_flags, *failed]

    @property
    def warnings(self) -> list[str]:
        return [*dict.fromkeys(text for result in self.results for text in result.warnings)]

    @property
    def means(self) -> dict[str, float]:
        return {name: estimate.mean for name, estimate in self.metrics.items()}

    @property
    def seeds(self) -> list[int]:
        return sorted({result.seed for result in self.finished if result.seed is not None})

    @property
    def seconds(self) -> float | None:
        times = [result.seconds for result in self.finished if result.seconds is not None]
        return fmean(times) if times else None

    @property
    def queries(self) -> int | None:
        counts = [result.queries for result in self.finished if result.queries is not None]
        return round(fmean(counts)) if counts else None

    @property
    def cost_over_base(self) -> float | None:
        """A mean, since each run has its own scale."""
        costs = [r.cost_over_base for r in self.results if r.cost_over_base is not None]
        return fmean(costs) if costs else None

    @property
    def hardware(self) -> list[str]:
        """What `seconds` was measured on."""
        used = [result.provenance for result in self.finished if result.provenance]
        return sorted(
            {p["hardware"] + (f" ×{p['threads']}" if p["device"] == "cpu" else "") for p in used}
        )

    @cached_property
    def curves(self) -> dict[str, dict[int, list[float]]]:
        """By metric and step, the value of each seed that has one there."""
        found: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        for result in self.finished:
            for name, step, value in result.shown_history(bool(self.board_flags)):
                if name.startswith(CURVE):
                    found[name.removeprefix(CURVE)][step].append(value)
        return dict(found)

    def spread(self, metric: str) -> Seeds:
        return Seeds.over(self.scores[metric], self.least_variance(metric))

    def least_variance(self, metric: str) -> float:
        """Seeds may agree to the last digit on a share, but each drew only so many samples."""
        mean, samples = self.metrics[metric].mean, self.first.samples
        is_share = metric.startswith(self.first.board.sort_by) and 0 <= mean <= 1 and samples
        # About the variance of one sample's chance to win, which vanishes at either end.
        return (min(mean, 1 - mean) / 2) ** 2 / samples if is_share else 0


def make_rows(
    own: Sequence[Result], published: Sequence[Result], newest: dict[str, Measurement]
) -> list[Row]:
    """Of two results of one seed, the later one counts. `newest` has each metric's last version."""
    by_row: dict[tuple[bool, str], dict[Draw, Result]] = defaultdict(dict)
    for side, results in ((False, own), (True, published)):
        for result in results:
            by_row[side, result.row_key][draw_of(result)] = result
    groups = [
        (sorted(seeds.values(), key=lambda result: result.seed or 0), side)
        for (side, _), seeds in by_row.items()
    ]
    names = row_names([(group[0], side) for group, side in groups])
    return [_row(*group, name, newest) for group, name in zip(groups, names, strict=True)]


def draw_of(result: Result) -> Draw:
    return Draw(result.board.key, result.seed)


def _row(group: list[Result], published: bool, name: str, newest: dict[str, Measurement]) -> Row:
    """Only values that every finished seed has, from the newest version of their metric.

    An older drift is kept, and marked, since a row on a base has no rank without one.
    """
    finished = [result for result in group if result.error is None]
    scores: dict[str, dict[Draw, float]] = defaultdict(dict)
    for result in finished:
        current = {
            key: value
            for metric, found in result.measurements.items()
            if not found.error
            and (found.version == newest[metric].version or metric == result.board.drift)
            for key, value in found.values.items()
        }
        draw = draw_of(result)
        for key, value in with_budget(current, result.board.drift).items():
            scores[key][draw] = value
    metrics = {k: Seeds.over(v).estimate for k, v in scores.items() if len(v) == len(finished)}
    old_drift = _has_old_drift(group, newest)
    return Row(group, metrics, name, published, old_drift=old_drift, scores=dict(scores))


def _has_old_drift(group: list[Result], newest: dict[str, Measurement]) -> bool:
    drift = group[0].board.drift or ""
    found = filter(None, (result.measurements.get(drift) for result in group))
    return any(not each.error and each.version != newest[drift].version for each in found)

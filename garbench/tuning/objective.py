"""What a study optimises."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import BaseModel

from garbench.core.direction import Direction
from garbench.core.errors import InputError, unknown
from garbench.evaluation.samples import directions_of
from garbench.interfaces.metric import Metric
from garbench.planning.choice import Choice
from garbench.planning.plan import Plan, drift_metric, leading_metrics
from garbench.storage.rules import AT_BUDGET, WIN_RATE
from garbench.tuning.request import Tuning


class Objective(BaseModel):
    kind: Literal["preference", "pareto", "mix"]
    metric: str
    """The best trial is the best by this, of those that are unflagged and within the floors."""
    quality: str
    protected: list[str]
    """Metrics whose floor follows from the defaults' value, where the user gave none."""
    floors: dict[str, float]
    """The user's."""
    directions: dict[str, Direction]
    """Of every metric named above."""
    target_shares: tuple[float, ...] | None

    @classmethod
    def of(cls, plan: Plan, tuning: Tuning) -> Self:
        shares = plan.spec.target_shares
        if shares and tuning.pareto:
            raise InputError("--pareto and --target-shares are different objectives. Choose one.")
        known = directions_of(plan.metrics)
        metric, quality, diversity = leading_metrics(plan.spec)
        # Quality is a distance to the most preferred images, which a mix is meant to leave.
        names, protected = [metric, quality, diversity], [] if shares else [quality, diversity]
        if metric == WIN_RATE and metric in known and (drift := drift_metric(plan.spec)):
            metric, known, protected = AT_BUDGET, known | {AT_BUDGET: "higher"}, []
            names = [metric, WIN_RATE, drift, quality]
        names += tuning.floor
        for name in names:
            if name not in known:
                raise unknown("metric to tune by", name, known)
        return cls(
            kind="mix" if shares else "pareto" if tuning.pareto else "preference",
            metric=metric,
            quality=quality,
            protected=protected,
            floors=tuning.floor,
            directions={name: known[name] for name in names},
            target_shares=shares,
        )

    @property
    def optimised(self) -> list[str]:
        return [self.metric, self.quality] if self.kind == "pareto" else [self.metric]

    @property
    def summary(self) -> str:
        if self.kind == "pareto":
            return f"{self.metric} against {self.quality}"
        if self.target_shares:
            return f"{self.metric} to {shares_text(self.target_shares)}"
        return self.metric

    def loss(self, name: str, value: float) -> float:
        """A metric's value, signed so that lower is better."""
        return -value if self.directions[name] == "higher" else value

    def relies_on(self, metric: Choice[Metric]) -> bool:
        return metric.plugin.guard or not self.directions.keys().isdisjoint(directions_of([metric]))


def shares_text(shares: Iterable[float]) -> str:
    return ",".join(f"{share:.4g}" for share in shares)

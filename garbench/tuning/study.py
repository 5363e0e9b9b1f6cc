"""A study and its trials. These records are stored: add fields with defaults, never rename."""

from functools import partial
from typing import Any, Literal

from pydantic import BaseModel

from garbench.reporting.boards.front import pareto_front
from garbench.storage.results import Board, Key
from garbench.storage.rules import POOR
from garbench.tuning.objective import Objective
from garbench.tuning.space import Space

SLACK = 0.25  # how much of the defaults' quality and diversity the best trial may give up


class Trial(BaseModel):
    number: int
    options: dict[str, Any]
    """The searched ones."""
    state: Literal["running", "complete", "pruned", "failed"] = "running"
    job: Key | Literal[""] = ""
    other_jobs: list[Key] = []
    """On a benchmark, a trial is run on each of its draws."""
    values: dict[str, float] = {}
    flags: list[str] = []
    curve: dict[int, float] = {}
    """The objective during training, by step."""
    seconds: float | None = None
    error: str | None = None

    @property
    def seed(self) -> int:
        """Negative, and `garbench run` takes no negative seed: no row reuses a trial's luck."""
        return -1 - self.number


class Study(BaseModel):
    """One method's search for one objective on one task."""

    key: Key
    task: Key
    method: str
    code: str
    defaults: dict[str, Any]
    """Every option of trial 0."""
    fixed: dict[str, Any]
    """Those that the user set."""
    space: Space
    objective: Objective
    steps: int
    real: dict[str, float] = {}
    """The protected metrics of preferred real images that are not in the reference."""
    board: Board | None = None
    """The validator's. The first release did not store it."""
    shared_floors: dict[str, float] = {}
    """The strictest own floors of the methods that it was last tuned with."""
    opened: float = 0
    """When `garbench tune` last worked on it."""
    trials: list[Trial] = []

    @property
    def title(self) -> str:
        return f"{self.method}: {self.objective.summary}"

    @property
    def jobs(self) -> list[str]:
        return [job for trial in self.trials for job in (trial.job, *trial.other_jobs)]

    @property
    def finished(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.state != "running"]

    @property
    def sound(self) -> list[Trial]:
        """The unflagged trials. If training is so short that all are poor, those compete."""
        complete = [trial for trial in self.trials if trial.state == "complete"]
        return [t for t in complete if not t.flags] or [t for t in complete if t.flags == [POOR]]

    @property
    def floors(self) -> dict[str, float]:
        """The worst value allowed for each metric."""
        return (
            strictest([self.own_floors, self.shared_floors], self.objective) | self.objective.floors
        )

    @property
    def own_floors(self) -> dict[str, float]:
        """Quality has no scale that holds across encoders and datasets, so floors are measured
        from the defaults; or, if those are flagged and so no measure, from the first sound trial.

        Beating the real images raises no floor: an unselective generator is the more diverse.
        """
        objective, floors = self.objective, {}
        anchor = next((trial.values for trial in self.sound), {})
        for name in (name for name in objective.protected if name in anchor):
            levels = anchor[name], self.real.get(name, anchor[name])
            level = max(levels, key=partial(objective.loss, name))
            floors[name] = level + objective.loss(name, SLACK * abs(level))
        return floors

    def shortfalls(self, trial: Trial) -> dict[str, float]:
        """The floors that a trial misses, each by what share of the floor."""
        return {
            name: miss / (abs(floor) or 1)
            for name, floor in self.floors.items()
            if (miss := self.objective.loss(name, trial.values.get(name, floor) - floor)) > 0
        }

    def faults(self, trial: Trial) -> list[str]:
        """What keeps it from being the best, whatever its score."""
        missed = [f"misses {name} floor" for name in self.shortfalls(trial) if trial in self.sound]
        return [trial.state] * (trial.state != "complete") + trial.flags + missed

    @property
    def feasible(self) -> list[Trial]:
        return [trial for trial in self.sound if not self.shortfalls(trial)]

    @property
    def best(self) -> Trial | None:
        """Of equals the earliest, so that the defaults stand unless they are beaten."""
        return min(self.feasible, key=lambda trial: self._losses(trial)[0], default=None)

    @property
    def front(self) -> list[Trial]:
        """The sound trials that no other beats on both the metric and quality, best first."""
        return pareto_front(self.sound, self._losses)

    def _losses(self, trial: Trial) -> list[float]:
        objective = self.objective
        return [objective.loss(n, trial.values[n]) for n in (objective.metric, objective.quality)]


def strictest(floors: list[dict[str, float]], objective: Objective) -> dict[str, float]:
    return {
        name: min(levels, key=partial(objective.loss, name))
        for name in objective.protected
        if (levels := [each[name] for each in floors if name in each])
    }

"""One method and one seed on one task."""

from contextlib import suppress
from dataclasses import dataclass

from pydantic import FiniteFloat, TypeAdapter

from garbench.core.digest import digest
from garbench.core.errors import contained, describe
from garbench.evaluation.prepared_task import PreparedTask
from garbench.interfaces.method import Method, strength_of
from garbench.interfaces.task import Task
from garbench.planning.choice import Choice
from garbench.planning.registry import installed
from garbench.planning.spec import Precision
from garbench.storage.keys.versions import declared_version, harness_code
from garbench.storage.results import Aim, Result
from garbench.training.build import why_skipped

_SHARES = TypeAdapter(dict[str, list[FiniteFloat]])


@dataclass(frozen=True)
class Job:
    key: str
    """Covers every input of training and the versions that it runs, and nothing of evaluation."""
    method: Choice[Method]
    seed: int
    precision: Precision
    blank: Result
    """The job's Result, before it starts. With an `error`, it cannot start."""

    @classmethod
    def of(
        cls,
        prepared: PreparedTask,
        method: Choice[Method],
        seed: int,
        trials: int = 0,
        drift: float | None = None,
    ) -> "Job":
        precision: Precision = prepared.board.precision  # type: ignore[assignment]
        key = training_key(prepared.task_key, method, seed, precision)
        blank = Result(
            key=key,
            board=prepared.board,
            method=method.name,
            variant=method.variant,
            options=method.values,
            unkeyed=sorted(method.values.keys() - method.keyed.keys()),
            version=declared_version(method.plugin),
            code=row_code(method),
            package=installed().package(method.plugin),
            trials=trials,
            aim=Aim(drift=drift, scale=1) if drift else None,
            seed=seed,
            own_network=bool(method.plugin.own_network),
            replays_data=bool(method.plugin.replays_data),
            learns_from=method.plugin.learns_from or "",
            strength=strength_of(method.plugin)[0],
            samples=prepared.setup.samples,
        )
        try:
            with contained():
                why_skipped(method.plugin, method.options, prepared.task)
                shares = method.plugin.predicted_shares(method.options, prepared.task)
                blank.predicted_shares = _SHARES.validate_python(dict(shares))
        except Exception as error:
            blank.error = describe(error)
        return cls(key, method, seed, precision, blank)

    def failed(self, cause: str) -> Result:
        return self.blank.model_copy(update={"error": cause})


def declined(method: Choice[Method], task: Task) -> str | None:
    """Why it skips the task. If asking raises, it does not: its jobs fail, with that cause."""
    with suppress(Exception), contained():
        return why_skipped(method.plugin, method.options, task)
    return None


def training_key(task_key: str, method: Choice[Method], seed: int, precision: Precision) -> str:
    return digest(task_key, method.name, method.keyed, row_code(method), seed, precision)


def row_code(method: Choice[Method]) -> str:
    return digest(method.code, harness_code("training"))

"""One method and one seed on one task."""

from dataclasses import dataclass

from garbench import seeding
from garbench.interfaces.method import Method
from garbench.planning.choice import Choice
from garbench.planning.spec import Precision
from garbench.protocol.bench import Bench
from garbench.registry import installed
from garbench.results import Result
from garbench.storage.code import fingerprint
from garbench.storage.digest import digest
from garbench.training import build, devices, stepping


@dataclass(frozen=True)
class Job:
    key: str
    """Covers every input of training and the code that it runs, and nothing of evaluation."""
    method: Choice[Method]
    seed: int
    precision: Precision
    blank: Result
    """The job's Result, before anything is known of how it went."""

    @classmethod
    def of(cls, bench: Bench, method: Choice[Method], seed: int, trials: int = 0) -> "Job":
        precision: Precision = bench.board.precision  # type: ignore[assignment]
        key = training_key(bench.task_key, method, seed, precision)
        blank = Result(
            key=key,
            board=bench.board,
            method=method.name,
            variant=method.variant,
            options=method.values,
            code=_code(method),
            package=installed().package(method.plugin),
            trials=trials,
            seed=seed,
            own_network=method.plugin.own_network,
            replays_data=method.plugin.replays_data,
            predicted_shares=dict(method.plugin.predicted_shares(method.options, bench.task)),
            samples=bench.yardstick.samples,
        )
        return cls(key, method, seed, precision, blank)

    def failed(self, cause: str) -> Result:
        return self.blank.model_copy(update={"error": cause})


def training_key(task_key: str, method: Choice[Method], seed: int, precision: Precision) -> str:
    return digest(task_key, method.name, method.values, _code(method), seed, precision)


def _code(method: Choice[Method]) -> str:
    return digest(method.code, fingerprint(build, devices, seeding, stepping, alone=True))

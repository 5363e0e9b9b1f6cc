"""One method's study while a command works on it: trials become jobs, and results trials."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial

from garbench.errors import InputError, warn
from garbench.evaluation.evaluation import Samples, version_of
from garbench.execution.events import Curves, Event, Progress, StopJob
from garbench.execution.job import Job
from garbench.interfaces.method import Method
from garbench.planning.choice import Choice
from garbench.protocol.bench import Bench
from garbench.results import Point, Result
from garbench.runner import Runner
from garbench.storage.digest import digest
from garbench.storage.files import write_bytes
from garbench.training.build import why_skipped
from garbench.training.checkpoints import CURVE
from garbench.training.stepping import DivergedError
from garbench.tuning.best import fixed_options
from garbench.tuning.ledger import Ledger
from garbench.tuning.logbook import Logbook
from garbench.tuning.objective import Objective, directions_of
from garbench.tuning.plots import plots
from garbench.tuning.request import Tuning
from garbench.tuning.search import Options, hopeless, next_options
from garbench.tuning.space import Space, with_options
from garbench.tuning.study import Study, Trial


class Campaign:
    def __init__(
        self,
        runner: Runner,
        bench: Bench,
        method: Choice[Method],
        space: Space,
        objective: Objective,
        tuning: Tuning,
    ) -> None:
        self.runner, self.bench, self.method = runner, bench, method
        self.objective, self.total, self.prune = objective, tuning.trials, tuning.prune
        self.deciding = [m for m in bench.yardstick.metrics if objective.relies_on(m)]
        self._warned: set[str] = set()
        training = Job.of(bench, method, seed=0).key
        scoring = bench.board.key, sorted(map(version_of, self.deciding))
        blank = Study(
            key=digest(training, scoring, fixed_options(method), space, objective),
            task=bench.task_key,
            method=method.name,
            code=method.code,
            defaults=method.values,
            fixed=fixed_options(method),
            space=space,
            objective=objective,
            steps=bench.board.steps,
            real=self._measure_real(),
        )
        self.ledger = Ledger.open(runner.workspace, blank)
        self.ledger.reopen(lambda trial: trial.number < self.total and _crashed(trial))
        self.logbook = Logbook(runner.store, bench.board, blank)
        for trial in self.ledger.read().finished:  # MLflow may have missed them
            self._log(trial)

    @property
    def remaining(self) -> int:
        return self.total - sum(trial.number < self.total for trial in self.ledger.read().finished)

    def claim(self) -> Trial | None:
        return self.ledger.claim(self.total, self._draw)

    def submit(self, trial: Trial) -> Future[Result]:
        method = with_options(self.method, trial.options) if trial.number else self.method
        job = Job.of(self.bench, method, trial.seed)
        trial.job = job.key
        return self.runner.executor.submit(job, self.bench, partial(self._hear, trial))

    def finish(self, trial: Trial, future: Future[Result]) -> None:
        self.runner.display.remove(trial.job)
        history: Sequence[Point] = ()
        try:
            result = future.result()
        except StopJob:
            trial.state = "pruned"
        else:
            history = result.history
            self._score(trial, result)
        self.ledger.finish(trial)
        if history:
            self._log(trial, history)
        else:  # under a subject of its own, so as not to displace curves that wait to be written
            self.runner.tracker.post((trial.job, "end"), partial(self.logbook.log_trial, trial))

    def interrupt(self) -> None:
        numbers = self.ledger.abandon()
        for trial in self.ledger.read().trials if numbers else ():
            if trial.number in numbers:
                mark = partial(self.logbook.mark_interrupted, trial)
                self.runner.tracker.post((self.ledger.folder, trial.number), mark)

    def conclude(self) -> Study:
        study, files = self.ledger.read(), [self.ledger.path]
        for name, picture in plots(study).items():
            files.append(self.ledger.folder / name)
            write_bytes(files[-1], picture)
        self.runner.tracker.post(study.key, partial(self.logbook.log_study, study, files))
        return study

    def _measure_real(self) -> dict[str, float]:
        yardstick, values = self.bench.yardstick, {}
        images = yardstick.real_top
        count = min(map(len, images.values()))
        real = Samples(yardstick, lambda _, condition: images[condition], count, self.runner.device)
        for metric in self.deciding:
            if directions_of([metric]).keys() & self.objective.protected:
                values.update(real.measure(metric).values)
        return values

    def _draw(self, study: Study) -> Options | None:
        options = next_options(study, self._settle)
        if options is None:
            self.total = len(study.trials)
            warn(f"{self.method.name} has no more valid options to try after {self.total} trials.")
        return options

    def _settle(self, options: Options) -> Options | None:
        method = with_options(self.method, options)
        try:
            refused = why_skipped(method.plugin, method.options, self.bench.task)
        except InputError:
            return None
        return None if refused else {name: method.values[name] for name in options}

    def _hear(self, trial: Trial, event: Event) -> None:
        if isinstance(event, Progress):
            self.runner.display.update(trial.job, self._name(trial), event)
        elif isinstance(event, Curves):
            self._log(trial.model_copy(), event.history)
            trial.curve = self._curve(event.history)
            if self.prune and hopeless(self.ledger.read(), trial):
                raise StopJob

    def _score(self, trial: Trial, result: Result) -> None:
        trial.curve, trial.seconds = self._curve(result.history), result.seconds
        trial.error = result.error or self._unmeasured(result)
        if trial.error:
            trial.state = "failed"
            warn(f"{self._name(trial)} failed: {trial.error}")
        else:
            trial.state, trial.values, trial.flags = "complete", result.values, result.flags
        for message in (text for found in result.measurements.values() for text in found.warnings):
            if message not in self._warned:
                self._warned.add(message)
                warn(message)

    def _unmeasured(self, result: Result) -> str | None:
        """Only the metrics that decide the study can fail a trial."""
        for metric in self.deciding:
            if error := result.measurements[metric.name].error:
                return f"{metric.name}: {error}"
        for name in (self.objective.metric, self.objective.quality):
            if name not in result.values:
                return f"{name} has no value"
        return None

    def _curve(self, history: Sequence[Point]) -> dict[int, float]:
        return {p.step: p.value for p in history if p.name == CURVE + self.objective.metric}

    def _log(self, trial: Trial, history: Sequence[Point] = ()) -> None:
        write = partial(self.logbook.log_trial, trial, history)
        self.runner.tracker.post((self.ledger.folder, trial.number), write)

    def _name(self, trial: Trial) -> str:
        return f"{self.method.name} trial {trial.number}"


def _crashed(trial: Trial) -> bool:
    """Diverging is a verdict on the options. Any other failure may have been the machine's."""
    return trial.error is not None and DivergedError.__name__ not in trial.error

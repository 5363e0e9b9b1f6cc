"""One method's study while a command works on it: trials become jobs, and results trials."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from statistics import fmean

from garbench.core.digest import digest
from garbench.core.errors import InputError, warn
from garbench.evaluation.checks import would_be_poor
from garbench.evaluation.prepared_task import PreparedTask
from garbench.evaluation.samples import Samples, directions_of, version_of
from garbench.execution.job import Job, declined
from garbench.interfaces.method import Method
from garbench.interfaces.metric import Metric
from garbench.planning.choice import Choice
from garbench.runs.runner import Runner
from garbench.storage.files import write_bytes
from garbench.storage.results import CURVE, Point, Result
from garbench.storage.rules import AT_BUDGET, BUDGET, POOR
from garbench.training.events import Curves, Event, Progress, StopJob
from garbench.training.stepping import DivergedError
from garbench.tuning.best import fixed_options
from garbench.tuning.objective import Objective
from garbench.tuning.plots import plots
from garbench.tuning.request import Tuning
from garbench.tuning.search import Options, hopeless, next_options
from garbench.tuning.space import Space, with_options
from garbench.tuning.study import Study, Trial
from garbench.tuning.study_file import StudyFile, studies
from garbench.tuning.study_log import log_study, log_trial


class Campaign:
    def __init__(
        self,
        runner: Runner,
        tasks: Sequence[PreparedTask],
        method: Choice[Method],
        space: Space,
        objective: Objective,
        tuning: Tuning,
    ) -> None:
        """A trial is run on each of the `tasks`, and scored by their mean."""
        self.runner, self.tasks, self.method = runner, tasks, method
        self.prepared = prepared = tasks[0]
        self.objective, self.total, self.prune = objective, tuning.trials, tuning.prune
        self.deciding = [m for m in prepared.setup.metrics if objective.relies_on(m)]
        self._warned: set[str] = set()
        training = Job.of(prepared, method, seed=0).key

        def key(metrics: Sequence[Choice[Metric]]) -> str:
            scoring = *(each.board.key for each in tasks), sorted(map(version_of, metrics))
            return digest(training, scoring, fixed_options(method), space, objective)

        # A study goes on after a check was added, and its trials are then measured again.
        keys = {key([m for m in self.deciding if m is not new]): new for new in self.deciding}
        known = {study.key for study in studies(runner.workspace)}
        chosen = next((k for k in (key(self.deciding), *keys) if k in known), key(self.deciding))
        added = directions_of([keys[chosen]] if chosen in keys else []).keys()
        blank = Study(
            key=chosen,
            task=prepared.study_key,
            method=method.name,
            code=method.code,
            defaults=method.values,
            fixed=fixed_options(method),
            space=space,
            objective=objective,
            steps=prepared.board.steps,
            real=self._measure_real(),
            board=prepared.board,
        )
        self.study_file = StudyFile.open(runner.workspace, blank)
        self.study_file.reopen(
            lambda t: t.number < self.total and (_crashed(t) or _lacks(t, added))
        )
        self._log = partial(log_trial, runner.mlflow, blank)

    @property
    def remaining(self) -> int:
        return self.total - sum(
            trial.number < self.total for trial in self.study_file.read().finished
        )

    def claim(self) -> Trial | None:
        return self.study_file.claim(self.total, self._draw)

    def submit(self, trial: Trial) -> Future[list[Result]]:
        method = with_options(self.method, trial.options) if trial.number else self.method
        drift = BUDGET if self.objective.metric == AT_BUDGET else None
        jobs = [(Job.of(each, method, trial.seed, drift=drift), each) for each in self.tasks]
        trial.job, *trial.other_jobs = (job.key for job, _ in jobs)
        return _gathered([self.runner.submit(*each, partial(self._hear, trial)) for each in jobs])

    def finish(self, trial: Trial, future: Future[list[Result]]) -> None:
        self.runner.display.remove(trial.job)
        history: Sequence[Point] = ()
        try:
            results = future.result()
        except StopJob:
            trial.state = "pruned"
        else:
            history = results[0].history
            self._score(trial, results)
        self.study_file.finish(trial)
        self._log(trial, history)

    def interrupt(self) -> None:
        numbers = self.study_file.abandon()
        for trial in self.study_file.read().trials if numbers else ():
            if trial.number in numbers:
                self._log(trial.model_copy(update={"state": "running"}), killed=True)

    def conclude(self) -> Study:
        study = self.study_file.read()
        for name, picture in plots(study).items():
            write_bytes(self.study_file.folder / name, picture)
        log_study(self.runner.mlflow, study)
        return study

    def _measure_real(self) -> dict[str, float]:
        setup, values = self.prepared.setup, {}
        images = setup.real_top
        count = min(map(len, images.values()))
        real = Samples(setup, lambda _, condition: images[condition], count, self.runner.device)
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
        with suppress(InputError):
            settled = {name: method.values[name] for name in options}
            return None if declined(method, self.prepared.task) else settled
        return None

    def _hear(self, trial: Trial, event: Event) -> None:
        if isinstance(event, Progress):
            self.runner.display.update(trial.job, self._name(trial), event)
        elif isinstance(event, Curves):
            self._log(trial.model_copy(), event.history)
            trial.curve = self._curve(event.history)
            if self.prune and hopeless(self.study_file.read(), trial):
                raise StopJob

    def _score(self, trial: Trial, results: list[Result]) -> None:
        trial.curve, trial.seconds = self._curve(results[0].history), results[0].seconds
        trial.error = next(filter(None, (r.error or self._unmeasured(r) for r in results)), None)
        if trial.error:
            trial.state = "failed"
            warn(f"{self._name(trial)} failed: {trial.error}")
        else:
            values, flags = [each.values for each in results], set[str]()
            for result, setup in zip(results, (each.setup for each in self.tasks), strict=True):
                poor = would_be_poor(result.values, setup, setup.samples, self.runner.device)
                flags |= {*result.flags, *[POOR] * poor}
            shared = [name for name in values[0] if all(name in each for each in values)]
            trial.values = {name: fmean(each[name] for each in values) for name in shared}
            trial.state, trial.flags = "complete", sorted(flags)
        for message in (text for result in results for text in result.warnings):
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

    def _name(self, trial: Trial) -> str:
        return f"{self.method.name} trial {trial.number}"


def _gathered(futures: list[Future[Result]]) -> Future[list[Result]]:
    whole: Future[list[Result]] = Future()

    def settle(_: object) -> None:
        if all(each.done() for each in futures):
            with suppress(InvalidStateError):  # two may end at once
                if error := next(filter(None, (each.exception() for each in futures)), None):
                    whole.set_exception(error)
                else:
                    whole.set_result([each.result() for each in futures])

    for each in futures:
        each.add_done_callback(settle)
    return whole


def _crashed(trial: Trial) -> bool:
    """Diverging is a verdict on the options. Any other failure may have been the machine's."""
    return trial.error is not None and DivergedError.__name__ not in trial.error


def _lacks(trial: Trial, values: Iterable[str]) -> bool:
    return trial.state == "complete" and any(name not in trial.values for name in values)

"""Takes requests from plan to board: prepares their tasks, runs their jobs, and records them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from garbench.core.errors import InputError, contained, describe, warn
from garbench.core.isolation import CPU, isolated
from garbench.core.machine import usable_threads
from garbench.evaluation.fixed_sets import reference_rows
from garbench.evaluation.prepared_task import Assessor, Preparation, PreparedTask
from garbench.execution.cores import Room, share_cores
from garbench.execution.executor import Executor, open_executor
from garbench.execution.job import Job, declined
from garbench.interfaces.faults import find_fault
from garbench.interfaces.method import Method
from garbench.interfaces.task import Task
from garbench.planning.choice import Choice
from garbench.planning.plan import Plan, make_plan
from garbench.planning.sharing import share_images, terms_of
from garbench.planning.spec import Resources, Spec
from garbench.reporting.boards.leaderboard import Leaderboard, make_leaderboards
from garbench.reporting.progress import Display
from garbench.runs.finished_runs import note_scale
from garbench.runs.forecast import Forecast, Rehearsal
from garbench.runs.mlflow_view import MlflowView
from garbench.runs.published import published_results
from garbench.runs.upgrade import import_from_mlflow_once
from garbench.storage import record
from garbench.storage.commands import at_work
from garbench.storage.results import Result
from garbench.storage.workspace import WEIGHTS, Workspace, data_folder
from garbench.training.devices import device_notice, find_device, release_memory
from garbench.training.events import Curves, Event, Listener, Progress

A = TypeVar("A")
B = TypeVar("B")
BestOptions = Callable[[Workspace, Plan, str, Choice[Method]], tuple[Choice[Method], int]]
"""For `--tuned`: given a task's key, a method with its best options, and its number of trials."""


@dataclass
class Outcome:
    leaderboards: list[Leaderboard]
    failures: list[str] = field(default_factory=list)


class Runner:
    """Use it as a context manager."""

    def __init__(
        self,
        workspace: Workspace,
        data: str | Path | None = None,
        resources: Resources | None = None,
        quiet: bool = False,
        best_options: BestOptions | None = None,
        use_idle_cores: bool = False,
    ) -> None:
        self.workspace, self.data = workspace, data_folder(data)
        self.resources = resources or Resources()
        # A cluster's GPUs need not be here, where only the rankers train.
        elsewhere = self.resources.ray is not None and self.resources.device != "cpu"
        self._asked = "auto" if elsewhere else self.resources.device
        self.device = find_device(self._asked)
        if self.resources.capture and self.device.type != "cuda" and not elsewhere:
            raise InputError("--capture replays CUDA graphs, so it needs a CUDA device.")
        self.display, self.best_options = Display(quiet), best_options
        self._workers_named = bool(self.resources.ray or (self.resources.jobs or 1) > 1)
        self._shares_cores = use_idle_cores and self.device == CPU and not self._workers_named
        self._cleanup, self._loaded = ExitStack(), dict[str, Plan]()

    def __enter__(self) -> Self:
        self._cleanup.enter_context(at_work(self.workspace))
        threads = self.resources.threads or usable_threads()
        self._cleanup.enter_context(isolated(self.device, threads))
        self._cleanup.enter_context(self.display)
        self.display.say(device_notice(self._asked))
        import_from_mlflow_once(self.workspace)
        return self

    def __exit__(self, *ending: Any) -> None:
        self._cleanup.__exit__(*ending)

    @cached_property
    def mlflow(self) -> MlflowView:
        return MlflowView(self.workspace)

    @cached_property
    def executor(self) -> Executor:
        executor = open_executor(self.workspace, self.resources)
        self._cleanup.callback(executor.close)
        return executor

    def plan(self, spec: Spec) -> Plan:
        return make_plan(spec, self.data, self.workspace.cache)

    def prepare(self, plan: Plan, assessor: Assessor = "judge") -> PreparedTask:
        return self.finish(self.check(plan, assessor))

    def run(self, specs: Sequence[Spec], published: bool = False) -> Outcome:
        failures: list[str] = []
        specs = [each for spec in specs for each in spec.by_draw()]
        plans = list(_each(self.plan, dict(enumerate(specs)), failures).values())
        # Every task is checked, and only then is the first ranker trained.
        checked = _each(self.check, {terms_of(plan): plan for plan in plans}, failures)
        ready = _each(self.finish, checked, failures, started=True)
        plans = [plan for plan in plans if terms_of(plan) in ready]
        tasks = [ready[terms_of(plan)] for plan in plans]
        _check_metrics(tasks)
        work = {
            job.blank.subject: (job, prepared)
            for plan, prepared in zip(plans, tasks, strict=True)
            for job in self.jobs(plan, prepared)
        }
        if not work:
            raise InputError("None of the methods can do this task.")
        self._share_cores([job for job, _ in work.values()])
        outcome = self.conclude(self.execute(work.values()), tasks, published)
        return Outcome(outcome.leaderboards, failures + outcome.failures)

    def forecast(self, specs: Sequence[Spec]) -> list[Forecast]:
        """What `run` would have to train."""
        specs = [each for spec in specs for each in spec.by_draw()]
        plans = [share_images(self.plan(spec), self._loaded) for spec in specs]
        forecasts: dict[tuple[str, str], Forecast] = {}
        for terms in dict.fromkeys(all_terms := [terms_of(plan) for plan in plans]):
            alike = [plan for plan, own in zip(plans, all_terms, strict=True) if own == terms]
            self.display.update("forecast", alike[0].dataset_name, Progress("timing a few steps"))
            rehearsal = Rehearsal(alike[0], self.workspace, self.device)
            self.display.say_once(rehearsal.notice)
            study = rehearsal.study_key(rehearsal.task_key)
            for plan in alike:
                for method, _ in self._methods(plan, rehearsal.stand_in, study):
                    forecasts |= {(terms, f.key): f for f in rehearsal.forecasts(plan, method)}
        if not forecasts:
            raise InputError("None of the methods can do this task.")
        return list(forecasts.values())

    def jobs(self, plan: Plan, prepared: PreparedTask) -> list[Job]:
        return [
            Job.of(prepared, method, seed, trials, plan.drift)
            for method, trials in self._methods(plan, prepared.task, prepared.study_key)
            for seed in plan.spec.seeds
        ]

    def execute(self, work: Iterable[tuple[Job, PreparedTask]]) -> list[Result]:
        """Run jobs, as many at once as there are slots, and record each row's as it ends."""
        waiting, results = list(work), []
        order = [job.blank.subject for job, _ in waiting]
        started: dict[str, Job] = {}
        running: dict[Future[Result], Job] = {}
        try:
            while waiting or running:
                # One training can serve two boards. The second waits here, not in a slot.
                ready = [i for i, (job, _) in enumerate(waiting) if job.key not in started]
                if ready and len(running) < self.executor.slots:
                    job, prepared = waiting.pop(ready[0])
                    started[job.key] = job
                    if not self._is_trained(job):
                        self.mlflow.watch(job.blank)
                    running[self.submit(job, prepared, partial(self._hear, job))] = job
                    continue
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    job = running.pop(future)
                    del started[job.key]
                    self.display.remove(job.key)
                    results.append(result := future.result())
                    self.record(result)
                    state = "failed" if result.problems else "done"
                    self.display.say(f"{result.label}: {state} ({len(results)} of {len(order)})")
        except KeyboardInterrupt:
            self._interrupt(started.values())
            raise
        return sorted(results, key=lambda result: order.index(result.subject))

    def submit(self, job: Job, prepared: PreparedTask, listener: Listener) -> Future[Result]:
        if job.blank.error is None:
            return self.executor.submit(job, prepared, listener)
        failed: Future[Result] = Future()
        failed.set_result(job.blank)
        return failed

    def record(self, result: Result) -> None:
        """To the workspace now, and to MLflow when it can take it."""
        try:
            result = record.add(self.workspace, result)
            note_scale(self.workspace, result)
        except OSError as error:
            warn(f"Could not record {result.label} ({error.strerror}). Run the command again.")
        self.mlflow.send(result)

    def conclude(
        self, results: list[Result], tasks: Iterable[PreparedTask], published: bool
    ) -> Outcome:
        """Add the reference rows, and make these results' boards, with any `published` rows."""
        boards = {prepared.board.key: prepared for prepared in tasks}

        def show(done: int, total: int) -> None:
            self.display.update("references", "reference rows", Progress("evaluating", done, total))

        official = published_results([k for k, each in boards.items() if each.board.official])
        for key, prepared in boards.items():
            known = [result for result in official if result.board.key == key]
            for result in reference_rows(prepared, self.workspace, self.device, known, show):
                self.record(result)
                results = [*results, result]
        self.display.remove("references")
        found = (m for result in results for m in result.measurements.values())
        for message in dict.fromkeys(message for m in found for message in m.warnings):
            warn(message)
        failures = [f"{r.label} failed: {problem}" for r in results for problem in r.problems]
        beside = official if published else []
        made = make_leaderboards(results, beside, record.boards(self.workspace))
        behind = [key for key in boards if not self.mlflow.is_current(key)]
        self.mlflow.show(behind, [each for each in made if published or not each.board.official])
        return Outcome(made, failures)

    def check(self, plan: Plan, assessor: Assessor = "judge") -> Preparation:
        """Whatever can be checked without training. It says which board the plan is on."""
        if self.resources.capture and plan.spec.reward:
            raise InputError("--capture cannot replay a --reward, which may leave the GPU.")
        if self._workers_named:
            _ = self.executor  # they start meanwhile
        self.display.update("prepare", "data", Progress("loading"))
        preparation = Preparation(
            share_images(plan, self._loaded),
            self.workspace,
            assessor,
            self.device,
            self.display.track,
        )
        self.display.say_once(preparation.notice)
        return preparation

    def _share_cores(self, jobs: Sequence[Job]) -> None:
        # A smoke job ends sooner than a worker starts.
        if self._shares_cores and any(job.blank.board.preset != "smoke" for job in jobs):
            untrained = sum(not self._is_trained(job) for job in jobs)
            self.resources = share_cores(self.resources, len(jobs), untrained, Room.now())

    def _is_trained(self, job: Job) -> bool:
        return (self.workspace.job(job.key) / WEIGHTS).exists()

    def finish(self, preparation: Preparation) -> PreparedTask:
        _ = self.mlflow  # which checks its settings before any long work
        self.display.remove("prepare")
        prepared = preparation.finish(self.device, self.display.track)
        release_memory(self.device)
        return prepared

    def _methods(self, plan: Plan, task: Task, key: str) -> Iterator[tuple[Choice[Method], int]]:
        """Those that can do the task, each with the number of tuning trials that it had."""
        for method in plan.methods:
            if is_skipped(method, task):
                continue
            if plan.spec.tuned:
                assert self.best_options
                yield self.best_options(self.workspace, plan, key, method)
            else:
                yield method, 0

    def _interrupt(self, jobs: Iterable[Job]) -> None:
        self.executor.close()  # first, or a late event would mark its run as running again
        for job in jobs:
            self.mlflow.watch(job.blank, killed=True)
        self.display.say("Interrupted. The same command resumes from the last checkpoints.")
        self.mlflow.flush()

    def _hear(self, job: Job, event: Event) -> None:
        if isinstance(event, Progress):
            self.display.update(job.key, job.blank.label, event)
        elif isinstance(event, Curves):
            self.mlflow.watch(job.blank, event.history)


def _each(
    work: Callable[[A], B], tasks: dict[Any, A], failures: list[str], started: bool = False
) -> dict[Any, B]:
    """A plugin that breaks costs only the tasks that use it.

    Bad input still stops them all, unless long work has `started`.
    """
    done, errors = {}, []
    for key, task in tasks.items():
        try:
            with contained():
                done[key] = work(task)
        except Exception as error:
            if isinstance(error, InputError) and not started:
                raise
            errors.append(error)
    if not done:
        raise errors[0]
    for each in errors:
        fault = find_fault(each)
        failures.append(fault.message(each) if fault else f"A task failed: {describe(each)}")
    return done


def is_skipped(method: Choice[Method], task: Task) -> bool:
    if reason := declined(method, task):
        warn(f"Skipping {method.label}: {reason}.")
    return bool(reason)


def _check_metrics(tasks: Sequence[PreparedTask]) -> None:
    """A row is stored once for each board, so it cannot hold a metric in two versions."""
    seen: dict[str, object] = {}
    for prepared in tasks:
        metrics = {choice.name: choice.identity for choice in prepared.setup.metrics}
        if seen.setdefault(prepared.board.key, metrics) != metrics:
            raise InputError(
                f"Tasks that share the board {prepared.board.title} must have the same metrics."
            )

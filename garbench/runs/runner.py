"""Runs the jobs of prepared tasks, records them, and makes their boards."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any, Self

from garbench.core.errors import InputError, warn
from garbench.core.isolation import CPU, isolated
from garbench.core.machine import usable_threads
from garbench.evaluation.fixed_sets import reference_rows
from garbench.evaluation.prepared_task import Assessor, Preparation, PreparedTask
from garbench.execution.cores import Room, share_cores
from garbench.execution.executor import Executor, open_executor
from garbench.execution.job import Job, declined
from garbench.interfaces.method import Method
from garbench.interfaces.task import Task
from garbench.planning.choice import Choice
from garbench.planning.plan import Plan
from garbench.planning.spec import Resources, Spec
from garbench.reporting.boards.leaderboard import Leaderboard, make_leaderboards
from garbench.reporting.progress import Display
from garbench.runs.benchmark_board import benchmark_board
from garbench.runs.finished_runs import note_scale
from garbench.runs.mlflow_view import MlflowView
from garbench.runs.preparer import Preparer
from garbench.runs.published import published_results
from garbench.runs.upgrade import import_from_mlflow_once
from garbench.storage import record
from garbench.storage.commands import at_work
from garbench.storage.results import Result
from garbench.storage.workspace import WEIGHTS, Workspace, data_folder
from garbench.training.devices import device_notice, find_device
from garbench.training.events import Curves, Event, Listener, Progress

BestOptions = Callable[[Workspace, Plan, str, Choice[Method]], tuple[Choice[Method], int]]
"""For `--tuned`: given a task's key, a method with its best options, and its number of trials."""


@dataclass
class Outcome:
    leaderboards: list[Leaderboard]
    failures: list[str] = field(default_factory=list)


class Runner(Preparer):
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
        self.resources = resources or Resources()
        # A cluster's GPUs need not be here, where only the rankers train.
        elsewhere = self.resources.ray is not None and self.resources.device != "cpu"
        self._asked = "auto" if elsewhere else self.resources.device
        super().__init__(workspace, data_folder(data), find_device(self._asked), Display(quiet))
        if self.resources.capture and self.device.type != "cuda" and not elsewhere:
            raise InputError("--capture replays CUDA graphs, so it needs a CUDA device.")
        self.best_options = best_options
        self._workers_named = bool(self.resources.ray or (self.resources.jobs or 1) > 1)
        self._shares_cores = use_idle_cores and self.device == CPU and not self._workers_named
        self._cleanup, self._many_tasks = ExitStack(), False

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

    def check(self, plan: Plan, assessor: Assessor = "judge") -> Preparation:
        if self.resources.capture and plan.spec.reward:
            raise InputError("--capture cannot replay a --reward, which may leave the GPU.")
        if self._workers_named:
            _ = self.executor  # they start meanwhile
        return super().check(plan, assessor)

    def finish(self, preparation: Preparation, seeds: Sequence[int]) -> dict[int, PreparedTask]:
        _ = self.mlflow  # which checks its settings before any long work
        return super().finish(preparation, seeds)

    def run(self, specs: Sequence[Spec], published: bool = False) -> Outcome:
        failures: list[str] = []
        outcome = self.run_prepared(self.prepare_all(specs, failures), published)
        return Outcome(outcome.leaderboards, failures + outcome.failures)

    def run_prepared(
        self, planned: Sequence[tuple[Plan, dict[int, PreparedTask]]], published: bool
    ) -> Outcome:
        tasks = [prepared for _, by_seed in planned for prepared in by_seed.values()]
        _check_metrics(tasks)
        self._many_tasks = len({each.board.attr for each in tasks}) > 1
        work, benchmark = {}, planned[0][0].spec.benchmark
        for plan, by_seed in planned:
            first = by_seed[plan.spec.seeds[0]]
            study = (tasks[0] if benchmark else first).study_key  # one set of options for all
            for (method, trials), seed in product(self.methods(plan, first.task, study), by_seed):
                job = Job.of(by_seed[seed], method, seed, trials, plan.drift)
                work[job.blank.subject] = job, by_seed[seed]
        if not work:
            raise InputError("None of the methods can do this task.")
        untrained = sum(not self._is_trained(job) for job, _ in work.values())
        self.share_cores([plan for plan, _ in planned], len(work), untrained)
        return self.conclude(self.execute(work.values()), tasks, published, benchmark)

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
                    self.display.say(
                        f"{self._label(result)}: {state} ({len(results)} of {len(order)})"
                    )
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
        self,
        results: list[Result],
        tasks: Iterable[PreparedTask],
        published: bool,
        benchmark: str | None = None,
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
        if benchmark:  # `garbench ui` shows its boards, whose figures would take minutes here
            self.mlflow.show([])
            return Outcome([benchmark_board(benchmark, results, beside)], failures)
        made = make_leaderboards(results, beside, record.boards(self.workspace))
        behind = [key for key in boards if not self.mlflow.is_current(key)]
        self.mlflow.show(behind, [each for each in made if published or not each.board.official])
        return Outcome(made, failures)

    def share_cores(self, plans: Sequence[Plan], jobs: int, untrained: int) -> None:
        # A smoke job ends sooner than a worker starts.
        # And each worker would hold a text-to-image model's weights again.
        if self._shares_cores and any(p.spec.preset != "smoke" and not p.prompts for p in plans):
            self.resources = share_cores(self.resources, jobs, untrained, Room.now())

    def _is_trained(self, job: Job) -> bool:
        return (self.workspace.job(job.key) / WEIGHTS).exists()

    def methods(self, plan: Plan, task: Task, key: str) -> Iterator[tuple[Choice[Method], int]]:
        """Those that can do the task, each with the number of tuning trials that it had."""
        for method in plan.methods:
            if is_skipped(method, task):
                continue
            trials = plan.trials_behind(method)
            if plan.spec.tuned:
                assert self.best_options
                method, more = self.best_options(self.workspace, plan, key, method)
                trials += more
            yield method, trials

    def _interrupt(self, jobs: Iterable[Job]) -> None:
        self.executor.close()  # first, or a late event would mark its run as running again
        for job in jobs:
            self.mlflow.watch(job.blank, killed=True)
        self.display.say("Interrupted. The same command resumes from the last checkpoints.")
        self.mlflow.flush()

    def _label(self, result: Result) -> str:
        return f"{result.label}, {result.board.attr}" if self._many_tasks else result.label

    def _hear(self, job: Job, event: Event) -> None:
        if isinstance(event, Progress):
            self.display.update(job.key, self._label(job.blank), event)
        elif isinstance(event, Curves):
            self.mlflow.watch(job.blank, event.history)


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

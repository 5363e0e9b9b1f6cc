"""Joins the parts: plans, prepares, runs jobs, records them, and reads the boards back."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

from garbench.board.formats import render
from garbench.board.leaderboard import Leaderboard, make_leaderboards
from garbench.display import Display
from garbench.errors import InputError, warn
from garbench.evaluation.fixed_sets import reference_rows
from garbench.execution.events import Curves, Event, Progress
from garbench.execution.executor import Executor, open_executor
from garbench.execution.forecast import Forecast, Rehearsal
from garbench.execution.job import Job
from garbench.interfaces.method import Method
from garbench.planning.choice import Choice
from garbench.planning.plan import Plan, make_plan
from garbench.planning.sharing import share_images, terms_of
from garbench.planning.spec import Resources, Spec
from garbench.protocol.bench import Assessor, Bench, Preparation
from garbench.results import Result
from garbench.storage.workspace import Workspace, data_folder
from garbench.tracking.tracker import Tracker
from garbench.training.build import why_skipped
from garbench.training.devices import activate, find_device

if TYPE_CHECKING:
    from garbench.tracking.store import Store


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
    ) -> None:
        self.workspace, self.data = workspace, data_folder(data)
        self.resources = resources or Resources()
        # A cluster's GPUs need not be here, where only the rankers train.
        elsewhere = self.resources.ray is not None and self.resources.device != "cpu"
        self.device = find_device("auto" if elsewhere else self.resources.device)
        if self.resources.capture and self.device.type != "cuda" and not elsewhere:
            raise InputError("--capture replays CUDA graphs, so it needs a CUDA device.")
        activate(self.device, self.resources.threads)
        self.display = Display(quiet)
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._cleanup.enter_context(self.display)
        self.tracker = Tracker()
        self._cleanup.callback(self.tracker.close)
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def store(self) -> "Store":
        from garbench.tracking.store import Store  # late, so that workers start before MLflow loads

        return Store(self.workspace)

    @cached_property
    def executor(self) -> Executor:
        executor = open_executor(self.workspace, self.resources)
        self._cleanup.callback(executor.close)
        return executor

    def plan(self, spec: Spec) -> Plan:
        return make_plan(spec, self.data, self.workspace.cache)

    def prepare(self, plans: Sequence[Plan], assessor: Assessor = "judge") -> list[Bench]:
        """Check every plan, and only then train the first ranker."""
        _ = self.executor  # its workers start meanwhile
        self.display.update("prepare", "data", Progress("loading"))
        share_images(plans)
        distinct = {terms_of(plan): plan for plan in plans}
        preparations = {t: Preparation(p, self.workspace, assessor) for t, p in distinct.items()}
        _ = self.store
        self.display.remove("prepare")
        benches = {t: p.bench(self.device, self.display.track) for t, p in preparations.items()}
        return [benches[terms_of(plan)] for plan in plans]

    def run(self, specs: Sequence[Spec]) -> Outcome:
        plans = [self.plan(spec) for spec in specs]
        benches = self.prepare(plans)
        _check_metrics(benches)
        work = {
            job.blank.subject: (job, bench)
            for plan, bench in zip(plans, benches, strict=True)
            for job in self.jobs(plan, bench)
        }
        if not work:
            raise InputError("None of the methods can do this task.")
        return self.conclude(self.execute(work.values()), benches)

    def forecast(self, specs: Sequence[Spec]) -> list[Forecast]:
        """What `run` would have to train."""
        plans = [self.plan(spec) for spec in specs]
        share_images(plans)
        forecasts: dict[tuple[str, str], Forecast] = {}
        for terms in dict.fromkeys(all_terms := [terms_of(plan) for plan in plans]):
            alike = [plan for plan, own in zip(plans, all_terms, strict=True) if own == terms]
            self.display.update("forecast", alike[0].dataset_name, Progress("timing a few steps"))
            rehearsal = Rehearsal(alike[0], self.workspace, self.device)
            for plan in alike:
                # It has a bench's task and task key, which are all that choosing methods needs.
                for method, _ in self._methods(plan, cast("Bench", rehearsal)):
                    forecasts |= {(terms, f.key): f for f in rehearsal.forecasts(plan, method)}
        if not forecasts:
            raise InputError("None of the methods can do this task.")
        return list(forecasts.values())

    def jobs(self, plan: Plan, bench: Bench) -> list[Job]:
        return [
            Job.of(bench, method, seed, trials)
            for method, trials in self._methods(plan, bench)
            for seed in plan.spec.seeds
        ]

    def execute(self, work: Iterable[tuple[Job, Bench]]) -> list[Result]:
        """Run jobs, as many at once as there are slots, and record each as it ends."""
        waiting, results = list(work), []
        order = [job.blank.subject for job, _ in waiting]
        started: dict[str, Job] = {}
        running: dict[Future[Result], Job] = {}
        try:
            while waiting or running:
                # One training can serve two boards. The second waits here, not in a slot.
                ready = [i for i, (job, _) in enumerate(waiting) if job.key not in started]
                if ready and len(running) < self.executor.slots:
                    job, bench = waiting.pop(ready[0])
                    started[job.key] = job
                    running[self.executor.submit(job, bench, partial(self._hear, job))] = job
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

    def record(self, result: Result) -> None:
        self.tracker.post(result.subject, partial(self.store.record, result))

    def conclude(self, results: list[Result], benches: Iterable[Bench]) -> Outcome:
        """Add the reference rows, and read these results' boards back from MLflow."""
        boards = {bench.board.key: bench for bench in benches}
        for bench in boards.values():
            self.display.update("references", "reference rows", Progress("evaluating"))
            for result in reference_rows(bench, self.workspace, self.device):
                self.record(result)
                results = [*results, result]
        self.display.remove("references")
        found = (m for result in results for m in result.measurements.values())
        for message in dict.fromkeys(message for m in found for message in m.warnings):
            warn(message)
        failures = [f"{r.label} failed: {problem}" for r in results for problem in r.problems]
        recorded: dict[str, list[Result]] = {}
        if self.tracker.flush():
            for key in boards:
                self.tracker.post(key, partial(self._publish, key, recorded))
            self.tracker.flush()
        if len(recorded) < len(boards):
            failures.append(
                "MLflow did not record everything. The results are safe in the workspace: run "
                "the same command again to record them."
            )
            return Outcome(make_leaderboards(results), failures)
        asked = {result.subject: result for result in results}
        shown = [
            _narrowed(stored, asked[stored.subject])
            for key in boards
            for stored in recorded[key]
            if stored.subject in asked
        ]
        return Outcome(make_leaderboards(shown), failures)

    def _methods(self, plan: Plan, bench: Bench) -> Iterator[tuple[Choice[Method], int]]:
        """Those that can do the task, each with the number of tuning trials that it had."""
        for method in plan.methods:
            if reason := why_skipped(method.plugin, method.options, bench.task):
                warn(f"Skipping {method.label}: {reason}.")
            elif plan.spec.tuned:
                from garbench.tuning.best import best_options  # only now is Optuna needed

                yield best_options(self.workspace, plan, bench, method)
            else:
                yield method, 0

    def _interrupt(self, jobs: Iterable[Job]) -> None:
        self.executor.close()  # first, or a late event would mark its run as running again
        for job in jobs:
            self.tracker.post(job.blank.subject, partial(self.store.mark_interrupted, job.blank))
        self.display.say("Interrupted. The same command resumes from the last checkpoints.")
        self.tracker.flush(patience=0)

    def _publish(self, key: str, recorded: dict[str, list[Result]]) -> None:
        results = self.store.results(key)
        for leaderboard in make_leaderboards(results):
            files = {
                f"leaderboard.{form}": render([leaderboard], form) for form in ("md", "csv", "json")
            }
            self.store.log_board(leaderboard.board, files)
        recorded[key] = results

    def _hear(self, job: Job, event: Event) -> None:
        if isinstance(event, Progress):
            self.display.update(job.key, job.blank.label, event)
        elif isinstance(event, Curves):
            write = partial(self.store.log_curves, job.blank, event.history)
            self.tracker.post(job.blank.subject, write)


def _check_metrics(benches: Sequence[Bench]) -> None:
    """A row is stored once for each board, so it cannot hold a metric in two versions."""
    seen: dict[str, object] = {}
    for bench in benches:
        metrics = {choice.name: choice.identity for choice in bench.yardstick.metrics}
        if seen.setdefault(bench.board.key, metrics) != metrics:
            raise InputError(
                f"Tasks that share the board {bench.board.title} must have the same metrics."
            )


def _narrowed(stored: Result, asked: Result) -> Result:
    """A stored result with only the metrics that this command asked for, in its order."""
    kept = {
        name: stored.measurements[name]
        for name in asked.measurements
        if name in stored.measurements
    }
    return stored.model_copy(update={"measurements": kept})

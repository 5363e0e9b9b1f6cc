"""Tunes a task's methods: checks the request, then keeps the executor's slots full of trials."""

import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from garbench.core.errors import InputError, warn
from garbench.evaluation.samples import directions_of
from garbench.planning.benchmarks import board_specs
from garbench.planning.plan import Plan, leading_metrics
from garbench.planning.spec import Spec
from garbench.runs.runner import Runner, is_skipped
from garbench.storage.results import Result
from garbench.storage.rules import AT_BUDGET
from garbench.training.events import Progress
from garbench.tuning.campaign import Campaign
from garbench.tuning.objective import Objective
from garbench.tuning.request import Tuning
from garbench.tuning.space import Space, check_names, space_of, why_nothing_to_search
from garbench.tuning.study import Study, Trial, strictest

POLL_SECONDS = 0.5  # between looks at the trials that other commands hold
DRAW = -1  # with --votes, trials get the votes of a seed that no row has


@dataclass
class Findings:
    studies: list[Study]
    failures: list[str]


def tune(runner: Runner, spec: Spec, tuning: Tuning) -> Findings:
    """Bring each method's study up to `tuning.trials` trials."""
    campaigns = _prepare(runner, spec, tuning)
    try:
        _share_floors(campaigns)
        _run_trials(runner, campaigns)
        _share_floors(campaigns)  # another command may have run the last trials
    except BaseException:
        for campaign in campaigns:
            campaign.interrupt()
        runner.mlflow.flush()
        raise
    studies = [campaign.conclude() for campaign in campaigns]
    failures = [
        f"Every trial of {study.method} failed. The first: {study.trials[0].error}"
        for study in studies
        if all(trial.state == "failed" for trial in study.finished)
    ]
    runner.mlflow.show([])
    return Findings(studies, failures)


def _prepare(runner: Runner, spec: Spec, tuning: Tuning) -> list[Campaign]:
    if spec.metrics:
        spec = spec.model_copy(update={"metrics": (*spec.metrics, *leading_metrics(spec))})
    drawn = spec.model_copy(update={"seeds": (DRAW,)})
    plans = [*map(runner.plan, board_specs(spec if spec.benchmark else drawn, development=True))]
    plan = plans[0]
    objective, spaces = Objective.of(plan, tuning), _spaces(plan, tuning)
    checked = [(runner.check(each, "validator"), each.spec.seeds) for each in plans]
    benchmark = plan.benchmark if checked[0][0].official else None
    if benchmark and benchmark.tasks[0] != (plan.dataset.name, plan.goals[0].attribute):
        raise InputError(
            "The validator knows votes that methods on this board may not have. Tune with "
            f"--benchmark {benchmark.name}, and then run that with --tuned."
        )
    tasks = [task for each in checked for task in runner.finish(*each).values()]
    prepared = tasks[0]
    if missing := objective.directions.keys() - {AT_BUDGET, *directions_of(prepared.setup.metrics)}:
        raise InputError(f"Cannot tune by {', '.join(sorted(missing))}: it does not apply here.")
    campaigns = [
        Campaign(runner, tasks, method, spaces[method.name], objective, tuning)
        for method in plan.methods
        if method.name in spaces and not is_skipped(method, prepared.task)
    ]
    if not campaigns:
        raise InputError("None of the methods can do this task.")
    return campaigns


def _spaces(plan: Plan, tuning: Tuning) -> dict[str, Space]:
    check_names(tuning.search or (), plan.named_methods)
    spaces, excuses = {}, []
    # A pretrained base sizes these to fit the memory, far below the range that a method declares.
    own = plan.base.plugin.defaults(plan.spec.preset) if plan.base and plan.native_shape else None
    sized = own.options.get("method", ()) if own and not tuning.search else ()
    for method in plan.named_methods:
        space = space_of(method, tuning.search, for_mix=bool(plan.spec.target_shares))
        if space := {name: each for name, each in space.items() if name not in sized}:
            spaces[method.name] = space
        else:
            excuses.append(f"Nothing to tune in {method.name}: {why_nothing_to_search(method)}.")
    if not spaces:
        raise InputError(" ".join(excuses))
    for excuse in excuses:
        warn(excuse)
    return spaces


def _run_trials(runner: Runner, campaigns: Sequence[Campaign]) -> None:
    running: dict[Future[list[Result]], tuple[Campaign, Trial]] = {}
    while running or any(campaign.remaining for campaign in campaigns):
        if len(running) < runner.executor.slots and (claimed := _claim(campaigns)):
            runner.display.remove("waiting")
            campaign, trial = claimed
            running[campaign.submit(trial)] = claimed
        elif running:
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                campaign, trial = running.pop(future)
                campaign.finish(trial, future)
                _share_floors(campaigns)
        elif any(campaign.remaining for campaign in campaigns):  # a space may just have run out
            runner.display.update("waiting", "tuning", Progress("waiting for another command"))
            time.sleep(POLL_SECONDS)
    runner.display.remove("waiting")


def _share_floors(campaigns: Sequence[Campaign]) -> None:
    """Or the method with the worse defaults could give up more quality for its preference."""
    if len(campaigns) > 1:
        own = [campaign.study_file.read().own_floors for campaign in campaigns]
        for campaign in campaigns:
            campaign.study_file.share(strictest(own, campaign.objective))


def _claim(campaigns: Sequence[Campaign]) -> tuple[Campaign, Trial] | None:
    """From the method that is furthest behind, so that an interruption leaves them level."""
    for campaign in sorted(campaigns, key=lambda campaign: len(campaign.study_file.read().trials)):
        if trial := campaign.claim():
            return campaign, trial
    return None

"""`garbench run`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from garbench.cli import flags
from garbench.cli.flags import OUTPUT
from garbench.cli.output import print_outcome, print_records
from garbench.cli.running import running

if TYPE_CHECKING:
    from garbench.runs.forecast import Forecast
    from garbench.runs.runner import Runner


@flags.with_flags(
    task=flags.METHODS | flags.BENCHMARK | flags.TASK | flags.OPTIONS, machine=flags.MACHINE
)
def run(
    task: flags.Given,
    machine: flags.Given,
    suite: Annotated[
        Path | None, Argument(metavar="[SUITE.toml]", help="A grid of jobs. Flags override it.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only list the jobs and their time.", rich_help_panel=OUTPUT)
    ] = False,
    published: flags.Published = None,
    wide: flags.Wide = False,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """Train and evaluate methods, and print the leaderboard.

    Finished jobs are reused and interrupted ones resume.
    """
    from garbench.planning.spec import Spec
    from garbench.planning.suite import read_suite
    from garbench.runs.forecast import forecast_run

    spec = Spec.parse(**task)
    with running(**machine) as runner:
        specs = read_suite(suite, task, runner.plan) if suite else [spec]
        beside = form.published(published) is not False
        result = forecast_run(runner, specs) if dry_run else runner.run(specs, beside)
    if isinstance(result, tuple):
        print_records([_record(forecast, form) for forecast in result[0]], form)
        print(_estimate(*result, runner), file=sys.stderr)
    else:
        print_outcome(result, machine, form, wide)


def _record(forecast: "Forecast", form: flags.Form) -> dict[str, Any]:
    from garbench.reporting.boards.numbers import duration

    plan, done, seconds = forecast.plan, forecast.steps_done, forecast.seconds
    attr = ",".join(goal.name for goal in plan.goals)
    record = {
        "dataset": plan.dataset_name,
        "attr": f"{attr} (conditional)" if plan.spec.conditional else attr,
        "preset": plan.spec.preset,
        "preferences": plan.preferences.label,
        "backbone": plan.backbone.label,
        "method": forecast.method.name,
        "variant": forecast.method.variant,
        "seed": forecast.seed,
        "state": "done" if done == plan.steps else "started" if done else "to do",
    }
    if form in (flags.Form.JSON, flags.Form.CSV):
        return record | {"steps": plan.steps, "steps_done": done, "seconds": seconds}
    return record | {"steps": f"{done:,}/{plan.steps:,}", "time left": duration(seconds or None)}


def _estimate(forecasts: "Sequence[Forecast]", shared: float, runner: "Runner") -> str:
    from garbench.reporting.boards.numbers import duration
    from garbench.runs.forecast import total_seconds

    done = sum(forecast.steps_done == forecast.plan.steps for forecast in forecasts)
    count, slots = f"Done: {done} of {len(forecasts)} jobs.", runner.resources.jobs or 1
    whole = shared + total_seconds(forecasts, slots)
    if done == len(forecasts):
        return count
    return (
        f"{count} The rest would take roughly {duration(whole)}, "
        f"{slots} at a time, going by a few steps on this machine's {runner.device}. Of that, "
        f"{duration(shared)} are for the rankers, any base and the reference rows."
    )

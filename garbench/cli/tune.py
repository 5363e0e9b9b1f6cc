"""`garbench tune`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from garbench.cli import flags
from garbench.cli.output import exit_if_any, print_records
from garbench.cli.running import running
from garbench.core.errors import warn

if TYPE_CHECKING:
    from garbench.tuning.study import Study


@flags.with_flags(task=flags.TASK, hardware=flags.RESOURCES)
def tune(
    task: flags.Given,
    hardware: flags.Given,
    methods: Annotated[str | None, Option(metavar="A,B", help="The methods to tune.")] = None,
    trials: Annotated[
        int | None, Option(metavar="N", help="Trials in all for each method. Default: 20.")
    ] = None,
    search: Annotated[str | None, Option(metavar="A,B", help="Search only these options.")] = None,
    pareto: Annotated[
        bool, Option("--pareto", help="Trace the front of preference against quality.")
    ] = False,
    floor: Annotated[
        list[str] | None,
        Option(metavar="METRIC=V", help="The worst value that a metric may have. Repeatable."),
    ] = None,
    prune: Annotated[bool, Option(help="Stop hopeless trials early.")] = True,
    workspace: flags.WorkspaceDir = None,
    data_dir: flags.DataDir = None,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """Search methods' options with Optuna, for `garbench run --tuned` to use.

    It seeks the most preferred samples that keep their quality, or the mix in --target-shares.
    """
    from garbench.planning.spec import Spec
    from garbench.tuning import summary, tuner
    from garbench.tuning.request import Tuning
    from garbench.tuning.study_file import STUDIES

    spec = Spec.parse(methods=methods, **task)
    tuning = Tuning.parse(trials=trials, search=search, pareto=pareto, floor=floor, prune=prune)
    with running(workspace, data_dir, hardware) as runner:
        findings = tuner.tune(runner, spec, tuning)
    _print_trials(findings.studies, form)
    for study in findings.studies:
        if best := study.best:
            runner.display.say(summary.verdict(study, best))
        runner.display.say(f"Plots: {runner.workspace.root / STUDIES / study.key}")
        if caveat := summary.caveat(study):
            warn(caveat)
    if any(study.best for study in findings.studies):
        runner.display.say(
            "The best of several trials is partly luck. For numbers to report, give the same task "
            "flags to `garbench run --tuned`."
        )
    exit_if_any(findings.failures)


def _print_trials(studies: "Sequence[Study]", form: flags.Form) -> None:
    from garbench.tuning import summary

    if form in (flags.Form.JSON, flags.Form.CSV):
        rows = summary.records if form == flags.Form.JSON else summary.flat_records
        print_records([row for study in studies for row in rows(study)], form)
        return
    for study in studies:
        print_records(summary.cells(study), form, f"{study.title}, by the validator")

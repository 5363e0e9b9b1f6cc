"""`garbench tune`."""

from garbench.cli import flags
from garbench.cli.output import exit_if_any, print_records
from garbench.cli.running import running
from garbench.core.errors import warn

_SEARCH = {
    "trials": flags.flag(int, "N", "Trials in all for each method. Default: 20."),
    "search": flags.flag(str, "A,B", "Search only these options."),
    "pareto": flags.switch("--pareto", "Trace the front of preference against quality."),
    "floor": flags.flag(list[str], "METRIC=V", "The worst value that it may have. Repeatable."),
    "prune": flags.switch("--prune/--no-prune", "Stop hopeless trials early. Default: yes."),
}
_TASK = {"methods": flags.METHODS["methods"], **flags.BENCHMARK, **flags.TASK}


@flags.with_flags(task=_TASK, search=_SEARCH, machine=flags.MACHINE)
def tune(
    task: flags.Given,
    search: flags.Given,
    machine: flags.Given,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """Search methods' options with Optuna, for `garbench run --tuned` to use.

    It seeks the most preferred samples that keep their quality, or the mix in --target-shares.
    """
    from garbench.planning.spec import Spec
    from garbench.tuning import summary, tuner
    from garbench.tuning.request import Tuning
    from garbench.tuning.study_file import STUDIES

    spec, tuning = Spec.parse(**task), Tuning.parse(**search)
    with running(**machine) as runner:
        findings = tuner.tune(runner, spec, tuning)
    if for_programs := form in (flags.Form.JSON, flags.Form.CSV):
        print_records(summary.records(findings.studies, flat=form == flags.Form.CSV), form)
    for study in findings.studies:
        if not for_programs:
            print_records(summary.cells(study), form, f"{study.title}, by the validator")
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

"""`garbench sweep`."""

from pathlib import Path

from garbench.cli import flags
from garbench.cli.flags import Form
from garbench.cli.output import exit_if_any, print_boards, print_cells, print_records
from garbench.cli.running import running
from garbench.core.errors import writing_to

_STRENGTHS = {
    "values": flags.flag(list[str], "METHOD=A,B", "Other strengths. Repeatable."),
    "at": flags.flag(str, "A,B", "The drifts to compare at. Default: 0.5,1,2."),
}


@flags.with_flags(task=flags.METHODS | flags.TASK, strengths=_STRENGTHS, machine=flags.MACHINE)
def sweep(
    task: flags.Given,
    machine: flags.Given,
    strengths: flags.Given,
    wide: flags.Wide = False,
    form: flags.Format = Form.TABLE,
) -> None:
    """Align a pretrained generator at several strengths, and compare methods at equal KL."""
    from garbench.planning.spec import Spec
    from garbench.planning.sweep import Sweep, sweep_specs
    from garbench.reporting.boards import sweeps
    from garbench.reporting.figures import drift, figures
    from garbench.storage.files import write_bytes

    spec, asked = Spec.parse(**task), Sweep.parse(**strengths)
    with running(**machine) as runner:
        outcome = runner.run(sweep_specs(spec, asked.values, runner.plan))
    [leaderboard], drifts = outcome.leaderboards, asked.at or sweeps.DRIFTS
    if form in (Form.JSON, Form.CSV):
        print_records(sweeps.equal_drift(leaderboard, drifts), form)
    else:
        print_boards([leaderboard], form, wide)
        print_cells(sweeps.equal_drift_table(leaderboard, drifts), form)
    folder: Path = runner.workspace.path("sweeps", leaderboard.board.key)
    with writing_to(folder):
        for figure in figures(leaderboard, painters=[drift.against_drift, drift.fooling]):
            write_bytes(folder / figure.file, figure.content)
    runner.display.say(f"Figures: {folder}, and in `garbench ui` and `garbench report`.")
    exit_if_any(outcome.failures)

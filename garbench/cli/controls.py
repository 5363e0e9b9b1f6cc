"""`garbench controls`."""

import sys

from garbench.cli import flags
from garbench.cli.output import exit_if_any, print_records
from garbench.cli.running import running


@flags.with_flags(task=flags.TASK, machine=flags.ONE_PROCESS)
def controls(
    task: flags.Given,
    machine: flags.Given,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """Test a task's judge: blur and noise must not move its scores, and non-images must lose.

    `held_out` marks the kinds that the built-in judges never saw in training.
    """
    from dataclasses import replace

    from garbench.evaluation.controls import controls_for, win_rates
    from garbench.planning.spec import Spec

    spec, records = Spec.parse(**task), []
    with running(**machine) as runner:
        prepared = runner.prepare(runner.plan(spec))
        real = replace(prepared.setup.real, workspace=runner.workspace)
        for index, goal in enumerate(real.networks.goals):
            rates = win_rates(real.seen_for(index), prepared.setup.flaws)
            records += [
                {
                    "attr": goal.name,
                    "control": control.name,
                    "held_out": control.held_out,
                    "win_rate": round(rates[control], 3) if control in rates else None,
                    "wanted": control.wanted,
                    "passes": control in rates and control.passes(rates[control]),
                }
                for control in controls_for(prepared.setup.flaws)
            ]
    print_records(records, form, prepared.board.title)
    for role, report in prepared.board.rankers.items():
        if role.startswith("judge"):
            print(f"{role}: {report.name}, {report.summary}.", file=sys.stderr)
    failed = sum(not record["passes"] for record in records)
    exit_if_any([f"The judge fails {failed} of {len(records)} controls."] if failed else [])

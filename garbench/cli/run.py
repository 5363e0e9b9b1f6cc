"""`garbench run`."""

from typing import Annotated

from typer import Option

from garbench.cli import flags
from garbench.cli.output import finish


@flags.with_flags(task=flags.TASK, hardware=flags.RESOURCES)
def run(
    task: flags.Given,
    hardware: flags.Given,
    methods: flags.Methods = None,
    seeds: Annotated[str | None, Option(metavar="0,1,2", help="Training seeds.")] = None,
    tuned: Annotated[
        bool | None, Option("--tuned", help="Use the best options that `garbench tune` found.")
    ] = None,
    workspace: flags.WorkspaceDir = None,
    data_dir: flags.DataDir = None,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """Train and evaluate methods, record them in MLflow, and print the leaderboard.

    Finished jobs are reused and interrupted ones resume.
    """
    from garbench.planning.spec import Resources, Spec

    spec, resources = (
        Spec.parse(methods=methods, seeds=seeds, tuned=tuned, **task),
        Resources.parse(**hardware),
    )

    from garbench.runner import Runner
    from garbench.storage.workspace import Workspace

    with Runner(Workspace.open(workspace), data_dir, resources) as runner:
        outcome = runner.run([spec])
    finish(outcome, form)

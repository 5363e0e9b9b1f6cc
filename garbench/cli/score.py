"""`garbench score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from garbench.cli import flags
from garbench.cli.output import print_outcome
from garbench.cli.running import running
from garbench.core.errors import InputError


@flags.with_flags(task=flags.TASK, machine=flags.ONE_PROCESS)
def score(
    task: flags.Given,
    machine: flags.Given,
    folder: Annotated[
        Path,
        Argument(metavar="DIR", help="Images; with --conditional, in a subfolder per condition."),
    ],
    name: Annotated[str | None, Option(help="The row's name. Default: the folder's.")] = None,
    published: flags.Published = None,
    wide: flags.Wide = False,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """Put images that another program made on a task's board, marked as external."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")

    from garbench.planning.spec import Spec
    from garbench.runs.external import score_folder

    spec = Spec.parse(**task)
    with running(**machine) as runner:
        outcome = score_folder(runner, spec, folder, name, form.published(published) is not False)
    print_outcome(outcome, machine, form, wide)

"""`garbench score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from garbench.cli import flags
from garbench.cli.output import finish, stdout_reserved
from garbench.errors import InputError

_HARDWARE = {name: flags.RESOURCES[name] for name in ("device", "threads")}


@flags.with_flags(task=flags.TASK, hardware=_HARDWARE)
def score(
    task: flags.Given,
    hardware: flags.Given,
    folder: Annotated[
        Path,
        Argument(metavar="DIR", help="Images; with --conditional, in a subfolder per condition."),
    ],
    name: Annotated[str | None, Option(help="The row's name. Default: the folder's.")] = None,
    workspace: flags.WorkspaceDir = None,
    data_dir: flags.DataDir = None,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """Put images that another program made on a task's board, marked as external."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")

    from garbench.planning.spec import Resources, Spec

    spec, resources = Spec.parse(**task), Resources.parse(**hardware)

    from garbench.external import score_folder
    from garbench.runner import Runner
    from garbench.storage.workspace import Workspace

    with stdout_reserved(), Runner(Workspace.open(workspace), data_dir, resources) as runner:
        outcome = score_folder(runner, spec, folder, name)
    finish(outcome, form)

"""`garbench gc`."""

import sys
from typing import Annotated, Any

from typer import Option

from garbench.cli import flags
from garbench.cli.output import print_records


def gc(
    remove: Annotated[bool, Option("--remove", help="Delete what is listed.")] = False,
    unfinished: Annotated[
        bool, Option("--unfinished", help="Include interrupted jobs and unused rankers.")
    ] = False,
    workspace: flags.WorkspaceDir = None,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """List, and on request remove, what no board, study or export needs."""
    from garbench.runs import garbage
    from garbench.runs.history import open_workspace
    from garbench.storage.commands import left_alone
    from garbench.tuning.study_file import studies

    place, records = open_workspace(workspace), list[dict[str, Any]]()
    with left_alone(place) as alone:
        uses = [garbage.Use(s.jobs, s.board, s.task) for s in studies(place)]
        found = garbage.find_garbage(place, uses, alone)
        for path, reason in found.items():
            if unfinished or reason != garbage.UNFINISHED:
                name, size = path.relative_to(place.root).as_posix(), garbage.size_of(path)
                if remove:
                    garbage.remove(path)
                records.append({"path": name, "bytes": size, "reason": reason, "removed": remove})
    if records or form == flags.Form.JSON:
        print_records(records, form)
    megabytes = sum(each["bytes"] for each in records) / 1e6
    said = f"Freed {megabytes:,.1f} MB." if remove else f"--remove would free {megabytes:,.1f} MB."
    if kept := len(found) - len(records):
        said += f" --unfinished adds {kept} item(s) that a command may yet take up."
    print(said, file=sys.stderr)

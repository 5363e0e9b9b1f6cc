"""`garbench remove`."""

import sys
from typing import Annotated

from typer import Argument, Option

from garbench.cli import flags, recorded


def remove(
    rows: Annotated[
        list[str] | None,
        Argument(metavar="[ROW]...", help="As the board names it, or one run by its key."),
    ] = None,
    everything: Annotated[bool, Option("--all", help="The whole board.")] = False,
    undo: Annotated[bool, Option("--undo", help="Put removed rows back.")] = False,
    dataset: recorded.Dataset = None,
    attr: recorded.Attr = None,
    preset: recorded.Preset = None,
    board: Annotated[
        list[str] | None, Option(metavar="NAME|KEY", help="The board, if several have the row.")
    ] = None,
    workspace: flags.WorkspaceDir = None,
) -> None:
    """Take rows off a board. Until `gc --remove`, `--undo` brings them back whole."""
    from garbench.runs import removal
    from garbench.runs.history import open_workspace
    from garbench.runs.selection import only

    place = open_workspace(workspace)
    candidates = only(removal.candidates(place, removed=undo), dataset, attr, preset)
    results = removal.named(candidates, rows or [], everything, board or [])
    removal.set_removed(place, results, not undo)
    for result in results:
        print(f"{'Restored' if undo else 'Removed'} {result.label}")
    if not undo:
        keys = " ".join(result.key for result in results)
        command = f"garbench remove --undo --board {results[0].board.key} {keys}"
        print(f"To undo it, in the same workspace: {command}", file=sys.stderr)

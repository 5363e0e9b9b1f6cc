"""`garbench leaderboard`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from garbench.cli import flags
from garbench.cli.output import print_boards
from garbench.errors import unknown, warn

if TYPE_CHECKING:
    from garbench.results import Result


def leaderboard(
    dataset: Annotated[str | None, Option(help="Only this dataset's boards.")] = None,
    attr: Annotated[str | None, Option(help="Only this attribute's boards.")] = None,
    preset: Annotated[str | None, Option(help="Only this preset's boards.")] = None,
    workspace: flags.WorkspaceDir = None,
    data_dir: Annotated[str | None, Option(hidden=True)] = None,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """Print the boards that MLflow holds, each with every method that was run on it."""
    from pathlib import Path

    from garbench.board.leaderboard import make_leaderboards
    from garbench.storage.workspace import Workspace
    from garbench.tracking.connection import server_uri
    from garbench.tracking.store import Store

    results = Store(Workspace.open(workspace, create=server_uri() is not None)).results()
    if not results:
        warn("No run is recorded yet. Start one with `garbench run`.")
    wanted = {"dataset": dataset and Path(dataset).name, "attr": attr, "preset": preset}
    for field, value in wanted.items():
        if value and results:
            results = _only(results, field, value)
    print_boards(make_leaderboards(results), form)


def _only(results: "list[Result]", field: str, value: str) -> "list[Result]":
    known = {getattr(result.board, field) for result in results}
    if value not in known:
        raise unknown(f"recorded {field}", value, known)
    return [result for result in results if getattr(result.board, field) == value]

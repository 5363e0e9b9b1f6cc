"""`garbench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from garbench.cli import flags, recorded
from garbench.core.errors import InputError, writing_to

_WHICH = {name: flag for name, flag in recorded.BOARDS.items() if name not in ("board", "main")}


@flags.with_flags(which=_WHICH)
def report(
    which: flags.Given,
    exports: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE.json]...", help="Exported results, in place of the workspace's."),
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write it.")] = Path("report"),
    images: recorded.Images = recorded.Shown.GENERATED,
    pdf: Annotated[bool, Option("--pdf", help="Write each figure as a PDF too.")] = False,
    published: Annotated[bool | None, Option(help="Add every published board.")] = None,
    rows: recorded.Rows = None,
    workspace: flags.WorkspaceDir = None,
) -> None:
    """Write your boards, or else the published ones, as an HTML page and as tables."""
    from garbench.reporting.boards.choosing import narrowed
    from garbench.reporting.boards.leaderboard import unmarked
    from garbench.reporting.pages.chapter import chapters_of
    from garbench.reporting.pages.files import check_room, in_order, report_files, write_report
    from garbench.runs.history import open_workspace, recorded_results
    from garbench.runs.mlflow_view import MlflowView
    from garbench.runs.recorded_boards import ALONE, NOTHING_RECORDED
    from garbench.runs.report_boards import report_boards
    from garbench.runs.results_file import read_export
    from garbench.storage.private import LEVELS
    from garbench.storage.workspace import NoWorkspaceError

    if "benchmark" in which and which.keys() - {"benchmark", "pool"}:
        raise InputError(ALONE)
    place, results = None, [result for file in exports or () for result in read_export(file)]
    try:
        results = results if exports else recorded_results(place := open_workspace(workspace))
    except NoWorkspaceError:
        if workspace and not workspace.is_dir():  # a typo must not replace the user's report
            raise
    if not results:
        if published is False:
            raise InputError(NOTHING_RECORDED)
        print("No run is recorded here, so these are the published boards.")
        place, published = None, True
    found = report_boards(results, published, images, **which)
    if not (found := narrowed(found if results else [*map(unmarked, found)], rows or (), ())):
        raise InputError("No method has a row on those boards.")
    with writing_to(out):
        check_room(out)
        chapters = chapters_of(in_order(found), pdf)
        write_report(out, report_files(chapters))
    print(f"Wrote {len(chapters)} board(s) to {out / 'index.html'}")
    if place is None or rows or which.get("pool") or "benchmark" in which:
        return  # MLflow's figures are of one whole board
    mlflow = MlflowView(place)
    if LEVELS.index(images) <= LEVELS.index(mlflow.images):  # a server may not see more
        recorded_on = set(filter(mlflow.may_have, {result.board.key for result in results}))
        for chapter in (c for c in chapters if c.leaderboard.board.key in recorded_on):
            figures = {f"figures/{figure.file}": figure.content for figure in chapter.figures}
            mlflow.add_to_page(chapter.leaderboard.board, figures)
        mlflow.show([])

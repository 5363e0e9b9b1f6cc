"""`garbench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from garbench.cli import flags, recorded
from garbench.core.errors import InputError, writing_to
from garbench.core.paths import without_folders


def report(
    exports: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE.json]...", help="Exported results, in place of the workspace's."),
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write it.")] = Path("report"),
    images: recorded.Images = recorded.Shown.GENERATED,
    pdf: Annotated[bool, Option("--pdf", help="Write each figure as a PDF too.")] = False,
    published: Annotated[bool | None, Option(help="Add every published board.")] = None,
    benchmark: recorded.Benchmark = None,
    dataset: recorded.Dataset = None,
    attr: recorded.Attr = None,
    preset: recorded.Preset = None,
    base: recorded.Bases = None,
    votes: recorded.Votes = None,
    rows: recorded.Rows = None,
    pool: recorded.Pool = None,
    workspace: flags.WorkspaceDir = None,
) -> None:
    """Write your boards, or else the published ones, as an HTML page and as tables."""
    from garbench.reporting.boards.choosing import boards_with, narrowed
    from garbench.reporting.boards.leaderboard import make_leaderboards, unmarked
    from garbench.reporting.boards.pooling import pooled_alike
    from garbench.reporting.pages.chapter import chapters_of
    from garbench.reporting.pages.files import check_room, in_order, report_files, write_report
    from garbench.runs.benchmark_board import benchmark_board, benchmark_of, on_benchmark
    from garbench.runs.history import open_workspace, recorded_results
    from garbench.runs.mlflow_view import MlflowView
    from garbench.runs.published import published_beside, published_results
    from garbench.runs.recorded_boards import ALONE, NOTHING_RECORDED
    from garbench.runs.results_file import read_export
    from garbench.runs.selection import fullest, on_boards, only
    from garbench.storage.private import LEVELS
    from garbench.storage.workspace import NoWorkspaceError

    if (chosen := any((dataset, attr, preset, base, votes))) and benchmark:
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
    public = "none" if images == "none" else "all"  # their pictures are published already
    boards, results = [without_folders(r.board) for r in results], fullest(results)
    shipped, whole = published_beside(results, published), []
    keys = {result.board.key for result in only(results + shipped, dataset, attr, preset)}
    offered = [] if chosen or pool else results + shipped * bool(published)
    if name := benchmark or benchmark_of(offered):
        own = on_benchmark(name, results)
        theirs = on_benchmark(name, published_results() if published is None else shipped)
        whole = [benchmark_board(name, on_boards(own, images), on_boards(theirs, public))]
        # It stands for its boards, but for one with other runs, or the user's only one.
        counted = {result.subject for row in whole[0].rows for result in row.results}
        runs, tried = own if benchmark else offered, {r.board.key for r in own}
        keys = {r.board.key for r in runs if r.kind != "reference" and r.subject not in counted}
        keys |= tried if len(tried) == 1 else set()
    mine, others = ([r for r in each if r.board.key in keys] for each in (results, shipped))
    found = whole + make_leaderboards(on_boards(mine, images), on_boards(others, public), boards)
    found = boards_with(found, base or (), votes or ())
    found = pooled_alike(found) if pool and not benchmark else found
    if not (found := narrowed(found if results else [*map(unmarked, found)], rows or (), ())):
        raise InputError("No method has a row on those boards.")
    with writing_to(out):
        check_room(out)
        chapters = chapters_of(in_order(found), pdf)
        write_report(out, report_files(chapters))
    print(f"Wrote {len(chapters)} board(s) to {out / 'index.html'}")
    if place is None or rows or pool or benchmark:  # MLflow's figures are of the whole board
        return
    mlflow = MlflowView(place)
    if LEVELS.index(images) <= LEVELS.index(mlflow.images):  # a server may not see more
        recorded_on = set(filter(mlflow.may_have, {result.board.key for result in mine}))
        for chapter in (c for c in chapters if c.leaderboard.board.key in recorded_on):
            figures = {f"figures/{figure.file}": figure.content for figure in chapter.figures}
            mlflow.add_to_page(chapter.leaderboard.board, figures)
        mlflow.show([])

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
    published: Annotated[bool, Option(help="Show the published rows of official boards.")] = True,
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
    from garbench.runs.benchmark_board import benchmark_board, on_benchmark
    from garbench.runs.history import open_workspace, recorded_results
    from garbench.runs.mlflow_view import MlflowView
    from garbench.runs.published import published_results
    from garbench.runs.recorded_boards import ALONE, NOTHING_RECORDED
    from garbench.runs.results_file import read_export
    from garbench.runs.selection import fullest, on_boards, only
    from garbench.storage.private import LEVELS
    from garbench.storage.workspace import NoWorkspaceError

    if benchmark and any((dataset, attr, preset, base, votes)):
        raise InputError(ALONE)
    place, results = None, [result for file in exports or () for result in read_export(file)]
    try:
        results = results if exports else recorded_results(place := open_workspace(workspace))
    except NoWorkspaceError:
        if workspace and not workspace.is_dir():  # a typo must not replace the user's report
            raise
    results = on_benchmark(benchmark, results) if benchmark else results
    if not (results or published):
        raise InputError(NOTHING_RECORDED)
    public = "none" if images == "none" else "all"  # their pictures are published already
    if benchmark:
        shipped = on_boards(on_benchmark(benchmark, published_results() * published), public)
        whole = benchmark_board(benchmark, on_boards(results, images), shipped)
        leaderboards = [whole, *whole.singles]
    elif results:
        boards, results = [without_folders(r.board) for r in results], fullest(results)
        results = on_boards(only(results, dataset, attr, preset), images)
        official = {result.board.key for result in results if result.board.official and published}
        shipped = on_boards(published_results(official), public)
        leaderboards = make_leaderboards(results, shipped, among=boards)
    else:
        print("No run is recorded here, so these are the published boards.")
        place, shipped = None, only(published_results(), dataset, attr, preset)
        leaderboards = make_leaderboards((), on_boards(shipped, public))
    leaderboards = boards_with(leaderboards, base or (), votes or ())
    leaderboards = pooled_alike(leaderboards) if pool and not benchmark else leaderboards
    leaderboards = narrowed(leaderboards if results else unmarked(leaderboards), rows or (), ())
    if not leaderboards:
        raise InputError("No method has a row on those boards.")
    with writing_to(out):
        check_room(out)
        chapters = chapters_of(in_order(leaderboards), pdf)
        write_report(out, report_files(chapters))
    print(f"Wrote {len(chapters)} board(s) to {out / 'index.html'}")
    if place is None or rows or pool or benchmark:  # MLflow's figures are of the whole board
        return
    mlflow = MlflowView(place)
    if LEVELS.index(images) <= LEVELS.index(mlflow.images):  # a server may not see more
        for chapter in (c for c in chapters if mlflow.may_have(c.leaderboard.board.key)):
            figures = {f"figures/{figure.file}": figure.content for figure in chapter.figures}
            mlflow.add_to_page(chapter.leaderboard.board, figures)
        mlflow.show([])

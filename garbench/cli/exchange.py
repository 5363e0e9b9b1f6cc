"""`garbench export` and `garbench import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from garbench.cli import flags, recorded
from garbench.cli.output import check_free
from garbench.core.errors import InputError, warn, writing_to

if TYPE_CHECKING:
    from garbench.storage.results import Result


def export(
    file: Annotated[Path, Argument(metavar="FILE.json", help="Where to write the results.")],
    rankers: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write the boards' judges, proxies and validators."),
    ] = None,
    images: recorded.Images = recorded.Shown.GENERATED,
    overwrite: flags.Overwrite = False,
    dataset: recorded.Dataset = None,
    attr: recorded.Attr = None,
    preset: recorded.Preset = None,
    workspace: flags.WorkspaceDir = None,
) -> None:
    """Write the recorded results to a small file, for `import` or `report` elsewhere."""
    from garbench.runs.history import open_workspace, recorded_results
    from garbench.runs.rankers_file import gather_rankers, write_rankers
    from garbench.runs.recorded_boards import NOTHING_RECORDED
    from garbench.runs.results_file import export_text
    from garbench.runs.selection import only
    from garbench.storage.files import write_bytes

    if rankers and rankers.resolve() == file.resolve():
        raise InputError("The results and the rankers need a file each.")
    check_free(filter(None, (file, rankers)), overwrite)
    place = open_workspace(workspace)
    if not (results := only(recorded_results(place), dataset, attr, preset)):
        raise InputError(NOTHING_RECORDED)
    if rankers:
        members = gather_rankers(place, [r.board for r in results if not r.board.official])
        with writing_to(rankers):
            write_rankers(rankers, members)
        print(f"Wrote the rankers to {rankers}")
    with writing_to(file):
        write_bytes(file, export_text(results, images).encode())
    print(f"Wrote {len({result.board.key for result in results})} board(s) to {file}")


def import_(
    files: Annotated[list[Path] | None, Argument(metavar="[FILE.json]...")] = None,
    rankers: Annotated[
        Path | None,
        Option(metavar="FILE", help="Exported rankers, so that runs here join their boards."),
    ] = None,
    mlflow: Annotated[
        bool,
        Option("--mlflow", help="From the server in MLFLOW_TRACKING_URI, or else the workspace's."),
    ] = False,
    workspace: flags.WorkspaceDir = None,
) -> None:
    """Add results from exports, or from MLflow, to the boards. What is here already is kept."""
    from garbench.runs.history import open_workspace, recorded_results
    from garbench.runs.mlflow_view import MlflowView
    from garbench.runs.rankers_file import install_rankers, read_rankers
    from garbench.runs.results_file import read_export
    from garbench.runs.selection import fullest
    from garbench.storage import record
    from garbench.storage.commands import at_work
    from garbench.tracking.copies import results_in_mlflow

    if not (files or rankers or mlflow):
        raise InputError("Name a file of results, one of rankers with --rankers, or --mlflow.")
    exported = [result for file in files or () for result in read_export(file)]
    members = read_rankers(rankers) if rankers else None
    with at_work(place := open_workspace(workspace, create=True)):
        if members is not None:
            print(f"Imported {install_rankers(place, members)} ranker(s).")
        if not (files or mlflow):
            return
        view, present = MlflowView(place), recorded_results(place)
        offered = exported + (results_in_mlflow(place) if mlflow else [])
        here = set(map(id, present))
        new = [result for result in fullest([*present, *offered]) if id(result) not in here]
        _warn_if_apart(new, present)
        for result in new:
            record.add(place, result, keep_other_metrics=False)
        for result in exported:  # a server may lack even those that were here already
            view.send(result)
        view.show(result.board.key for result in new)
    print(f"Imported {len(new)} result(s); {len(offered) - len(new)} were here already.")


def _warn_if_apart(offered: "list[Result]", present: "list[Result]") -> None:
    """Say why results that look as if they belong together will not be shown together."""
    boards = {result.board.key: result.board for result in present}
    versions = {(r.board.key, k): m.version for r in present for k, m in r.measurements.items()}
    for result in offered:
        board = result.board
        if board.key not in boards and any(
            (other.title, other.options) == (board.title, board.options)
            and any(other.rankers.get(role, own) != own for role, own in board.rankers.items())
            for other in boards.values()
        ):
            warn(
                f"{board.title} was judged by other rankers than the board of that name here, so "
                "it stays a board of its own. See `garbench export --rankers`."
            )
        for name, found in result.measurements.items():
            if versions.get((board.key, name), found.version) != found.version:
                warn(
                    f"{board.title}: the file has another version of {name} than this workspace. "
                    "A board shows only the version that was recorded last."
                )

"""What has been recorded: the workspace's results, and any that a shared server adds."""

from collections.abc import Iterable
from pathlib import Path

from garbench.core.errors import InputError, describe, warn
from garbench.runs.board_log import log_boards
from garbench.runs.selection import fullest
from garbench.storage import record
from garbench.storage.record import Entry
from garbench.storage.results import Result
from garbench.storage.tallies import recount
from garbench.storage.workspace import Workspace
from garbench.tracking.connection import server_uri, without_password
from garbench.tracking.result_runs import ResultRuns
from garbench.tracking.settled import is_settled, note, state_of


def open_workspace(folder: str | Path | None) -> Workspace:
    """It must exist, unless a server may hold the results."""
    return Workspace.open(folder, create=server_uri() is not None)


def open_mlflow(workspace: Workspace) -> ResultRuns:
    """If it is the workspace's own database, it then agrees with the record."""
    mlflow = ResultRuns(workspace)
    if mlflow.local:
        try:
            refresh(mlflow)
        except Exception as error:
            warn(f"MLflow could not be brought up to date ({describe(error):.200}).")
    return mlflow


def refresh(mlflow: ResultRuns, board: str | None = None) -> list[Result]:
    """The results of one board or of all. MLflow gets its view, and those of any that changed."""
    entries, changed = mlflow.reconcile(board)
    results, due = _in_order(entries), changed | {board}
    log_boards(mlflow, [result for result in results if result.board.key in due])
    return results


def settle(mlflow: ResultRuns, logged: Iterable[object] = ()) -> list[Result]:
    """Refresh. If there was nothing to do, later commands need not open MLflow to find that."""
    before, results = state_of(mlflow.workspace), refresh(mlflow)
    if not mlflow.at_odds:
        note(mlflow.workspace, before, logged)
    return results


def recorded_results(workspace: Workspace) -> list[Result]:
    """Oldest first. They can be had even when MLflow cannot."""
    recount(workspace)
    fault, results = None, None
    try:
        results = None if is_settled(workspace) else settle(ResultRuns(workspace))
    except Exception as error:
        fault = without_password(describe(error))
    stored = record.entries(workspace)
    for path in (path for path, entry in stored.items() if entry is None):
        warn(f"{path} is damaged. Repeat the command that made it.")
    if results is not None:
        return results
    if fault and not stored:
        raise InputError(fault)
    if fault:
        warn(f"Going by the workspace's files alone. {fault}")
    return _in_order([entry for entry in stored.values() if entry and not entry.removed])


def _in_order(entries: list[Entry]) -> list[Result]:
    when = {id(entry.result): entry.recorded for entry in entries}
    return sorted(fullest(entry.result for entry in entries), key=lambda result: when[id(result)])

"""Takes results off their board, and puts them back. Their files stay."""

from collections.abc import Sequence

from garbench.core.errors import InputError, unknown
from garbench.reporting.boards.choosing import named_boards
from garbench.reporting.boards.leaderboard import Leaderboard, make_leaderboards
from garbench.runs.mlflow_view import MlflowView
from garbench.storage import record
from garbench.storage.commands import at_work
from garbench.storage.results import Result
from garbench.storage.workspace import Workspace


def candidates(workspace: Workspace, removed: bool) -> list[Result]:
    entries = filter(None, record.entries(workspace).values())
    if not (found := [entry.result for entry in entries if entry.removed == removed]):
        raise InputError(f"Nothing is {'removed' if removed else 'recorded'} in {workspace.root}.")
    return found


def named(
    results: Sequence[Result], names: Sequence[str], everything: bool, boards: Sequence[str]
) -> list[Result]:
    """They must be on one board, and each name must be that of one row or run."""
    found = make_leaderboards(results)
    found = named_boards(found, boards) if boards else found
    known = {each.board.key: _by_name(each) for each in found}
    rows = sorted({row.name for each in found for row in each.rows})
    if bool(names) == everything:
        raise InputError(f"Name some rows, or else give --all. There are: {', '.join(rows)}.")
    for name in names:
        if not any(name in each for each in known.values()):
            raise unknown("row", name, rows)
    fitting = [each for each in found if everything or known[each.board.key].keys() & set(names)]
    if len(fitting) > 1:
        listing = "\n".join(f"  {each.board.key[:8]}  {each.name}" for each in fitting)
        raise InputError(f"That fits {len(fitting)} boards. Name one with --board:\n{listing}")
    [board] = fitting
    chosen = {r.subject: r for name in names for r in known[board.board.key][name]}
    return sorted(board.results if everything else chosen.values(), key=lambda r: r.label)


def set_removed(workspace: Workspace, results: Sequence[Result], removed: bool) -> None:
    with at_work(workspace, needs_room=not removed):
        mlflow = MlflowView(workspace)
        for result in results:
            if removed:
                record.remove(workspace, result)
            else:
                record.adopt(workspace, record.Entry(result=result, recorded=0), removed)
        mlflow.show(filter(mlflow.may_have, [results[0].board.key]))


def _by_name(leaderboard: Leaderboard) -> dict[str, list[Result]]:
    """A row stands also for an earlier result of a seed, which would else take its place."""
    found: dict[str, list[Result]] = {}
    rows = {row.first.row_key: row.name for row in leaderboard.rows}
    for result in leaderboard.results:
        row = rows[result.row_key]
        for name in {row, f"{row} seed {result.seed}", result.key}:
            found.setdefault(name, []).append(result)
    return found

"""What has been recorded."""

from pathlib import Path

from garbench.core.errors import warn
from garbench.runs.upgrade import import_from_mlflow_once
from garbench.storage import record
from garbench.storage.results import Result
from garbench.storage.tallies import recount
from garbench.storage.workspace import Workspace


def open_workspace(folder: str | Path | None, create: bool = False) -> Workspace:
    import_from_mlflow_once(workspace := Workspace.open(folder, create=create))
    return workspace


def recorded_results(workspace: Workspace) -> list[Result]:
    """Oldest first."""
    recount(workspace)
    stored = record.entries(workspace)
    for path in (path for path, entry in stored.items() if entry is None):
        warn(f"{path} is damaged. Restore it with `garbench import --mlflow`, or run it again.")
    return record.shown(stored)

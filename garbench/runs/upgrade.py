"""Opens a workspace of garbench 0.1, in which MLflow kept results and said which were removed."""

from garbench.core.errors import warn
from garbench.storage import formats, record
from garbench.storage.files import write_bytes
from garbench.storage.workspace import ANY_KEY, Workspace
from garbench.tracking.connection import cause, server_uri
from garbench.tracking.copies import Copy, in_workspace, on_server, own_client
from garbench.tracking.runs import KEY

IMPORTED = ".imported-from-mlflow"


def import_from_mlflow_once(workspace: Workspace) -> None:
    if (done := workspace.root / IMPORTED).exists():
        return
    try:
        if any(any(workspace.root.glob(f"{kind}/{ANY_KEY}")) for kind in ("jobs", "results")):
            _import(workspace)
        write_bytes(done, b"")
    except Exception as error:
        warn(f"What an earlier garbench kept in MLflow is not imported yet ({cause(error)}).")


def _import(workspace: Workspace) -> None:
    server, own = server_uri(), list(in_workspace(workspace))
    _adopt(workspace, own, decides=not server)
    if server:
        theirs = [
            each for each in on_server(server) if workspace.job(each.entry.result.key).exists()
        ]
        _adopt(workspace, theirs, decides=True)
    elif client := own_client(workspace):
        # `mlflow gc` leaves no trace of a run, so the default experiment's tags noted each one.
        noted = client.get_experiment("0").tags
        experiments = [each.experiment_id for each in client.search_experiments()]
        for entry in filter(None, record.entries(workspace).values()):
            board, key = entry.result.subject
            lost = not entry.decided and f"garbench.{board}.{key}" in noted
            if lost and not client.search_runs(experiments, f"tags.`{KEY}` = '{key}'"):
                record.adopt(workspace, entry, removed=True)


def _adopt(workspace: Workspace, copies: list[Copy], decides: bool) -> None:
    """Of a result's runs, one that is not deleted counts, and then the newest."""
    for entry, has_run in sorted(copies, key=lambda c: (c.entry.removed, -c.entry.recorded)):
        with formats.passing_over():
            if not record.adopt(workspace, entry).decided and decides and has_run:
                record.adopt(workspace, entry, entry.removed)

"""Opens a workspace of garbench 0.1, in which MLflow kept results and said which were removed."""

from garbench.core.errors import warn
from garbench.storage import formats, record
from garbench.storage.files import write_bytes
from garbench.storage.workspace import ANY_KEY, Workspace
from garbench.tracking.connection import cause, server_uri
from garbench.tracking.copies import copies, own_client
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
    found = copies(workspace)
    # Of a result's runs, one that is not deleted counts, and then the newest.
    found.sort(key=lambda copy: not copy.entry.removed)
    latest = {copy.entry.result.subject: copy for copy in found}
    for entry, run in latest.values():
        mine = workspace.job(entry.result.key).exists() or not server_uri()
        # A run that has its key as a parameter is only a view, so its state says nothing.
        if mine and not (run and KEY in run.data.params):
            with formats.passing_over():
                record.adopt(workspace, entry, entry.removed if run else None)
    # `mlflow gc` leaves no trace of a run, so the default experiment's tags noted each one.
    if not server_uri() and (client := own_client(workspace)):
        noted = client.get_experiment("0").tags
        for entry in filter(None, record.entries(workspace).values()):
            subject = entry.result.subject
            if ".".join(["garbench", *subject]) in noted and subject not in latest:
                query = f"tags.`{KEY}` = '{subject[1]}'"
                ids = [each.experiment_id for each in client.search_experiments()]
                if not client.search_runs(ids, query):
                    record.adopt(workspace, entry, removed=True)

"""Reads back the copies of results that runs carry. Only an import does so."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from garbench.core.errors import InputError
from garbench.storage import formats, record
from garbench.storage.files import DamagedFileError, read_record
from garbench.storage.record import Entry
from garbench.storage.results import Result
from garbench.storage.workspace import ANY_KEY, Workspace
from garbench.tracking.connection import (
    ALL,
    cause,
    client_for,
    database_uri,
    is_sound,
    pages,
    server_uri,
)
from garbench.tracking.runs import BOARD, RESULT_COPY, is_deleted

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run


class Copy(NamedTuple):
    entry: Entry
    """It is `removed` if its run was deleted."""
    has_run: bool


def results_in_mlflow(workspace: Workspace) -> list[Result]:
    """From the server or else the workspace's own, but not those deleted there or removed here."""
    try:
        copies = on_server(uri) if (uri := server_uri()) else in_workspace(workspace)
        found = sorted((copy.entry for copy in copies), key=lambda entry: entry.recorded)
    except Exception as error:
        raise InputError(f"Cannot read MLflow ({cause(error)}).") from error
    stored = filter(None, record.entries(workspace).values())
    removed = {entry.result.subject for entry in stored if entry.removed}
    return [e.result for e in found if not (e.removed or e.result.subject in removed)]


def own_client(workspace: Workspace) -> "MlflowClient | None":
    database = workspace.database
    return client_for(database_uri(database)) if is_sound(database) else None


def on_server(uri: str) -> Iterator[Copy]:
    client = client_for(uri)
    for run in _runs(client, f"tags.`{BOARD}` LIKE '%'"):
        if RESULT_COPY in (file.path for file in client.list_artifacts(run.info.run_id)):
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(client.download_artifacts(run.info.run_id, RESULT_COPY, scratch))
                yield from _read(path, run.info.start_time / 1000, run)


def in_workspace(workspace: Workspace) -> Iterator[Copy]:
    """The files are found without the database, which may be damaged or have moved."""
    client = own_client(workspace)
    runs = {run.info.run_id: run for run in (_runs(client) if client else ())}
    for path in workspace.root.glob(f"artifacts/{ANY_KEY}/*/artifacts/{RESULT_COPY}"):
        yield from _read(path, path.stat().st_mtime, runs.get(path.parents[1].name))


def _runs(client: "MlflowClient", experiments: str = "") -> "Iterator[Run]":
    for each in pages(client.search_experiments, ALL, filter_string=experiments):
        yield from pages(client.search_runs, [each.experiment_id], "", ALL)


def _read(path: Path, recorded: float, run: "Run | None") -> Iterator[Copy]:
    with suppress(DamagedFileError), formats.passing_over():
        result = read_record(path, formats.RESULT, Result)
        removed = run is not None and is_deleted(run)
        yield Copy(Entry(result=result, recorded=recorded, removed=removed), run is not None)

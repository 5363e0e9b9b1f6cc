"""Opens MLflow: the server in MLFLOW_TRACKING_URI, or else SQLite in the workspace."""

import logging
import os
import re
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from garbench.core.errors import InputError, describe, warn
from garbench.storage import formats, record
from garbench.storage.files import DamagedFileError, lock_for, read_record, within, write_bytes
from garbench.storage.results import Result
from garbench.storage.workspace import ANY_KEY, Workspace
from garbench.tracking import configure_mlflow

if TYPE_CHECKING:
    from mlflow import MlflowClient

BOARD_TAG, RESULT_COPY = "garbench.board", "result.json"
_NO_DAMAGE = re.compile("SQLITE_(BUSY|LOCKED|READONLY|CANTOPEN|FULL|IOERR|PERM)")


def server_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def database_uri(database: Path) -> str:
    # SQLAlchemy would read "?" or "%41" in a folder's name as part of the URL.
    path = re.sub(r"[%?]", lambda match: quote(match[0]), database.as_posix())
    return f"sqlite:///{path}?timeout=60"


def without_password(uri: str) -> str:
    return re.sub(r"//[^/@]*@", "//", uri)


def connect(workspace: Workspace) -> "MlflowClient":
    try:
        if uri := server_uri():
            return _client(uri)
        with lock_for(workspace.database):
            return _open_or_replace(workspace)
    except Exception as error:
        way_out = " Start it, or unset MLFLOW_TRACKING_URI." if server_uri() else ""
        if "schema" in describe(error) and not server_uri():
            way_out = " Run `mlflow db upgrade` on it, or delete it to have it rebuilt."
        place = without_password(server_uri() or str(workspace.database))
        cause = without_password(describe(error))[:300]
        raise InputError(f"Cannot open MLflow at {place} ({cause}).{way_out}") from error


def _client(uri: str) -> "MlflowClient":
    configure_mlflow()
    from mlflow import MlflowClient  # takes seconds, which a dry run is spared

    # It would print a traceback of each failed write, which it also raises.
    logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)
    client = MlflowClient(uri)
    client.search_experiments(max_results=1)
    return client


def _open_or_replace(workspace: Workspace) -> "MlflowClient":
    database, fault = within(workspace.root, workspace.database.name), "is missing"
    if database.exists():
        in_use = False
        try:
            in_use = _check_and_repoint(workspace)
            return _client(database_uri(database))
        except Exception as error:
            # A sound database of another MLflow's is the user's to upgrade or to delete.
            code = getattr(error, "sqlite_errorname", "")
            if in_use or isinstance(error, OSError | ImportError) or _NO_DAMAGE.match(code):
                raise
            fault = f"cannot be read ({describe(error).splitlines()[0][:120]})"
    _rescue_copies(workspace)
    # The database goes last, so that a kill in between leaves this to be done again.
    journals = (database.with_name(database.name + end) for end in ("-journal", "-wal", "-shm"))
    old = [*workspace.root.glob(f"artifacts/{ANY_KEY}"), *journals, database]
    if old := [path for path in old if path.exists()]:
        aside = within(workspace.root, "set-aside", str(time.time_ns()))
        aside.mkdir(parents=True)
        for path in old:
            shutil.move(path, aside)
        warn(f"{database} {fault}. It is rebuilt from the workspace; what was there is in {aside}.")
    write_bytes(database, _empty_database())
    return _client(database_uri(database))


@cache
def _empty_database() -> bytes:
    """MLflow takes seconds to make one, by replaying every migration that it ever had."""
    with tempfile.TemporaryDirectory() as scratch:
        _client(database_uri(new := Path(scratch, "empty.db")))
        return new.read_bytes()


def _check_and_repoint(workspace: Workspace) -> bool:
    """Make MLflow's absolute paths lead here, wherever it comes from. Returns if it has runs."""
    with closing(sqlite3.connect(workspace.database, timeout=60)) as db, db:
        if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise DamagedFileError(verdict)
        boards = "SELECT experiment_id, value FROM experiment_tags WHERE key = ?"
        for experiment, board in db.execute(boards, [BOARD_TAG]).fetchall():
            names = {"id": experiment, "here": workspace.path("artifacts", board).as_uri()}
            for table, column, value in (
                ("experiments", "artifact_location", ":here"),
                ("runs", "artifact_uri", ":here || '/' || run_uuid || '/artifacts'"),
            ):
                stale = f"experiment_id = :id AND {column} IS NOT {value}"
                db.execute(f"UPDATE {table} SET {column} = {value} WHERE {stale}", names)
        return db.execute("SELECT 1 FROM runs").fetchone() is not None


def _rescue_copies(workspace: Workspace) -> None:
    """The first release kept results only among MLflow's artifacts."""
    copies = workspace.root.glob(f"artifacts/*/*/artifacts/{RESULT_COPY}")
    for time_written, path in sorted(((p.stat().st_mtime, p) for p in copies), reverse=True):
        with suppress(DamagedFileError), formats.passing_over():
            result = read_record(path, formats.RESULT, Result)
            record.adopt(workspace, record.Entry(result=result, recorded=time_written))

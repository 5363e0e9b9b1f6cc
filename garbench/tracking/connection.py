"""Opens MLflow: the server in MLFLOW_TRACKING_URI, or else SQLite in the workspace."""

import logging
import os
import re
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from garbench.core.errors import describe, warn
from garbench.storage.files import lock_for, within, write_bytes
from garbench.storage.workspace import ANY_KEY, Workspace
from garbench.tracking import configure_mlflow

if TYPE_CHECKING:
    from mlflow import MlflowClient

ALL = 3  # mlflow.entities.ViewType.ALL, which includes what was deleted


def server_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def database_uri(database: Path) -> str:
    # SQLAlchemy would read "?" or "%41" in a folder's name as part of the URL.
    path = re.sub(r"[%?]", lambda match: quote(match[0]), database.as_posix())
    return f"sqlite:///{path}?timeout=60"


def without_password(text: str) -> str:
    return re.sub(r"//[^/]*@", "//", text)  # to the last "@", since a name or password may have one


def cause(error: Exception) -> str:
    return without_password(describe(error)).partition("\n")[0][:200]


def import_mlflow() -> "type[MlflowClient]":
    configure_mlflow()
    from mlflow import MlflowClient  # takes seconds

    # It would print a traceback of each failed write, which it also raises.
    logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)
    return MlflowClient


def client_for(uri: str) -> "MlflowClient":
    """It has answered once."""
    client = import_mlflow()(uri)
    client.search_experiments(max_results=1)
    return client


def connect(workspace: Workspace) -> "MlflowClient":
    """The workspace's database is made anew if it is missing or damaged."""
    if uri := server_uri():
        return client_for(uri)
    with lock_for(database := within(workspace.root, workspace.database.name)):
        if not is_sound(database):
            _set_aside(workspace)
            write_bytes(database, _empty_database())
        return client_for(database_uri(database))


def is_sound(database: Path) -> bool:
    if not (database.is_file() and database.stat().st_size):
        return False
    try:
        with closing(sqlite3.connect(database, timeout=60)) as file:
            return bool(file.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
    except sqlite3.OperationalError:  # as when it is locked, which is no damage
        raise
    except (sqlite3.DatabaseError, UnicodeError):
        return False


def pages(search: Callable[..., Any], *arguments: Any, **how: Any) -> Iterator[Any]:
    yield from (page := search(*arguments, **how))
    while page.token:
        yield from (page := search(*arguments, **how, page_token=page.token))


def _set_aside(workspace: Workspace) -> None:
    """It may hold the user's notes."""
    root, database = workspace.root, workspace.database
    # The database goes last, so that a kill in between leaves this to be done again.
    journals = (database.with_name(database.name + end) for end in ("-journal", "-wal", "-shm"))
    old = [*root.glob(f"artifacts/{ANY_KEY}"), *journals, database]
    if old := [path for path in old if path.exists()]:
        (aside := within(root, "set-aside", str(time.time_ns()))).mkdir(parents=True)
        for path in old:
            shutil.move(path, aside)
        warn(f"{database} was missing or damaged, and is made anew. You may delete {aside}.")


@cache
def _empty_database() -> bytes:
    """MLflow takes seconds to make one, by replaying every migration that it ever had."""
    with tempfile.TemporaryDirectory() as scratch:
        client_for(database_uri(new := Path(scratch, "empty.db")))
        return new.read_bytes()

"""Opens MLflow: the server in MLFLOW_TRACKING_URI, or else SQLite in the workspace."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from garbench.errors import InputError, describe
from garbench.storage.files import lock_for
from garbench.storage.workspace import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

ARTIFACTS = "artifacts"


def server_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def database(workspace: Workspace) -> Path:
    return workspace.root / "mlflow.db"


def database_uri(workspace: Workspace) -> str:
    # SQLAlchemy would read "?" or "%41" in a folder's name as part of the URL.
    return "sqlite:///" + re.sub(r"[%?]", lambda m: quote(m[0]), database(workspace).as_posix())


def without_password(uri: str) -> str:
    return re.sub(r"//[^/@]*@", "//", uri)


def connect(workspace: Workspace) -> "MlflowClient":
    from mlflow import MlflowClient  # takes seconds, which a dry run is spared

    uri = server_uri() or database_uri(workspace)
    # Processes that create the schema at the same moment corrupt it.
    with lock_for(database(workspace)):
        try:
            client = MlflowClient(uri)
            client.search_experiments(max_results=1)
        except Exception as error:
            way_out = " Start it, or unset MLFLOW_TRACKING_URI." if server_uri() else ""
            cause = without_password(describe(error))[:300]
            raise InputError(
                f"Cannot open MLflow at {without_password(uri)} ({cause}).{way_out}"
            ) from error
        if not server_uri():
            _follow_move(workspace)
            _forget_artifact_paths()
    return client


def artifact_location(workspace: Workspace, board_key: str) -> str | None:
    return None if server_uri() else (workspace.root / ARTIFACTS / board_key).as_uri()


def _forget_artifact_paths() -> None:
    """MLflow remembers each run's folder by the run's id, which a moved workspace keeps."""
    from mlflow.tracking._tracking_service import utils

    getattr(utils, "_artifact_repos_cache", {}).clear()


def _follow_move(workspace: Workspace) -> None:
    """MLflow stores artifacts' absolute paths. Point them at where the workspace now is."""
    here = (workspace.root / ARTIFACTS).as_uri()
    with closing(sqlite3.connect(database(workspace), timeout=60)) as db, db:
        rows = db.execute("SELECT experiment_id, artifact_location FROM experiments").fetchall()
        for experiment, old in rows:
            ours = re.fullmatch(rf"file:.*/{ARTIFACTS}/([0-9a-f]{{16}})", old or "")
            if ours and (new := f"{here}/{ours[1]}") != old:
                db.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                    (new, experiment),
                )
                db.execute(
                    "UPDATE runs SET artifact_uri = ? || substr(artifact_uri, ?) "
                    "WHERE experiment_id = ?",
                    (new, len(old) + 1, experiment),
                )

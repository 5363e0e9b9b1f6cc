"""Writes to MLflow from a thread of its own, so that a slow or absent server never stops a job."""

import getpass
import os
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from garbench.core.digest import digest
from garbench.core.errors import disk_fault, unknown, warn
from garbench.storage.files import lock_for
from garbench.storage.private import SETTING, allowed_images
from garbench.storage.workspace import Workspace
from garbench.tracking.connection import cause, connect, import_mlflow, server_uri, without_password
from garbench.tracking.experiment import Experiment

if TYPE_CHECKING:
    from mlflow import MlflowClient

WHEN = "GARBENCH_MLFLOW"
_SENT = {
    "all": "real pictures and weights too",
    "generated": f"no real pictures and no weights, unless {SETTING}=all",
    "none": "no pictures and no weights",
}


class Writer:
    """A write that fails is tried again with the next."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.server = workspace, server_uri()
        self.images = allowed_images() if self.server else "all"
        if self.server:
            address = without_password(self.server)
            warn(f"Results go to MLflow at {address}, with {_SENT[self.images]}.")
        if (when := os.environ.get(WHEN) or "always") not in ("always", "ui"):
            raise unknown(WHEN, when, ("always", "ui"))
        self.is_off = when == "ui" and not self.server
        self._client: MlflowClient | None = None
        self._pending: dict[Hashable, Callable[[], object]] = {}
        self._thread, self._round = ThreadPoolExecutor(1, "garbench-writes"), Future[None]()
        self._complained = False

    @property
    def client(self) -> "MlflowClient":
        self._client = self._client or connect(self.workspace)
        return self._client

    def experiment(self, key: str, title: str, only: str | None = None) -> Experiment:
        folder = None if self.server else self.workspace.path("artifacts", key)
        return Experiment(self.client, key, title, folder, self.images, only)

    def own_key(self, *parts: str) -> str:
        """For what is made from this workspace's record, which a teammate's must not replace."""
        return digest(*parts, self.server and (getpass.getuser(), self.workspace.root))

    def post(self, subject: Hashable, write: Callable[[], object]) -> None:
        """It replaces any write that still waits on the same subject."""
        if self.is_off:
            return
        if not (self._client or self._complained):  # here, or its imports would slow a job's steps
            self._attempt(import_mlflow if self.server else lambda: self.client)
        self._pending[subject] = write
        self._round.cancel()  # if it has not begun
        self._round = self._thread.submit(self._write_all)

    def flush(self) -> bool:
        """Returns whether MLflow has taken everything."""
        self._round.cancel()
        self._thread.submit(self._write_all).result()
        return not self._pending

    def _write_all(self) -> None:
        # One question tells that a server is away, where each write would wait for it in turn.
        if self._pending and self._attempt(lambda: self.client.search_experiments(max_results=1)):
            for subject in list(self._pending):
                if not self._attempt(write := self._pending.pop(subject)):
                    self._pending.setdefault(subject, write)

    def _attempt(self, work: Callable[[], object]) -> bool:
        try:
            with lock_for(self.workspace.root / "mlflow-writes"):
                work()
        except Exception as error:
            if not self._complained:
                self._complained = True
                database = self.workspace.database
                passing = self.server or disk_fault(error) or "locked" in cause(error)
                later = "It will catch up." if passing else f"Delete {database} to rebuild it."
                warn(f"MLflow is behind ({cause(error)}). The workspace has everything. {later}")
            return False
        return True

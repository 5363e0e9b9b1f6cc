"""Writes to MLflow from a thread of its own, so that a slow or absent server never stops a job."""

import threading
import time
from collections.abc import Callable, Hashable

from garbench.core.errors import describe, warn
from garbench.tracking.connection import without_password

RETRY_SECONDS = 2
PATIENCE_SECONDS = 30  # how long a finished command waits for a server that is away


class WriteQueue:
    """A queue of idempotent writes, each retried until it goes through."""

    def __init__(self) -> None:
        self._pending: dict[Hashable, Callable[[], object]] = {}
        self._changed = threading.Condition()
        self._failing_since: float | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="garbench-writes", daemon=True)
        self._thread.start()

    def post(self, subject: Hashable, write: Callable[[], object]) -> None:
        """Queue a write. It replaces any that still waits on the same subject."""
        with self._changed:
            self._pending[subject] = write
            self._changed.notify_all()

    def flush(self, patience: float = PATIENCE_SECONDS) -> bool:
        """Wait for the queue to empty. False if writes went on failing for `patience` seconds."""
        started = time.monotonic()
        with self._changed:
            while self._pending:
                since = self._failing_since
                if since is not None and time.monotonic() - max(since, started) >= patience:
                    return False
                self._changed.wait(0.2)
        return True

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._pending or self._closed)
                if self._closed:
                    return
                waiting = list(self._pending.items())
            # Every write gets its turn, so that one which MLflow refuses holds up no other.
            errors = [error for item in waiting if (error := self._attempt(*item))]
            if not errors:
                self._failing_since = None
                continue
            if self._failing_since is None:
                self._failing_since = time.monotonic()
                cause = without_password(describe(errors[0]))[:200]
                warn(f"MLflow is not taking writes ({cause}). It will catch up later.")
            time.sleep(RETRY_SECONDS)

    def _attempt(self, subject: Hashable, write: Callable[[], object]) -> Exception | None:
        try:
            write()
        except Exception as error:
            return error
        with self._changed:
            if self._pending.get(subject) is write:
                del self._pending[subject]
            if not self._pending:  # before `flush` returns, or the next would see an old outage
                self._failing_since = None
            self._changed.notify_all()
        return None

"""What a local pool and a cluster share: on this side a thread a job, on that side a Guest."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from garbench.errors import describe, log, warn
from garbench.execution.events import Event, Listener, StopJob
from garbench.execution.job import Job
from garbench.execution.parcel import Parcel
from garbench.execution.worker import Worker, stored_result
from garbench.planning.spec import Resources
from garbench.protocol.bench import Bench
from garbench.results import Result
from garbench.storage.workspace import Workspace
from garbench.training.devices import activate, find_device


@dataclass(frozen=True)
class Warned:
    message: str


@dataclass(frozen=True)
class Failed:
    """The job could not even start, or it was stopped."""

    cause: str


Message = Event | Warned | Failed | Result


class Relay:
    """Passes a Guest's messages to a listener, and keeps what the listener raises."""

    def __init__(self, job: Job, listener: Listener) -> None:
        self.job, self.listener = job, listener
        self.raised: Exception | None = None

    def receive(self, message: Message) -> Result | None:
        """The job's result, if this message is its last."""
        if isinstance(message, Result):
            return message
        if isinstance(message, Failed):
            return self.job.failed(message.cause)
        if isinstance(message, Warned):
            warn(message.message)
        elif self.raised is None:
            try:
                self.listener(message)
            except Exception as error:
                self.raised = error
        return None


class RemoteExecutor(ABC):
    def __init__(self, workspace: Workspace, slots: int) -> None:
        self.workspace, self.slots = workspace, slots
        self._threads = ThreadPoolExecutor(slots, thread_name_prefix="garbench-job")

    def submit(self, job: Job, bench: Bench, listener: Listener) -> Future[Result]:
        return self._threads.submit(self._answer, job, bench, listener)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._end_workers()
        self._threads.shutdown()

    def _answer(self, job: Job, bench: Bench, listener: Listener) -> Result:
        relay = Relay(job, listener)
        try:
            result = stored_result(job, bench, self.workspace.job(job.key))
            result = result or self._run(job, bench, relay)
        except Exception as error:  # such as a method that cannot be pickled
            result = job.failed(describe(error))
        if relay.raised:
            raise relay.raised
        return result

    @abstractmethod
    def _run(self, job: Job, bench: Bench, relay: Relay) -> Result:
        """Run the job elsewhere, and ask it to stop once `relay.raised` is set."""

    @abstractmethod
    def _end_workers(self) -> None:
        """Make every `_run` return soon."""


class Guest(logging.Handler):
    """Runs another process's jobs, and sends it their events, warnings and results."""

    def __init__(self, resources: Resources, send: Callable[[Message], None]) -> None:
        super().__init__(logging.WARNING)
        self.resources, self.send = resources, send
        self.stopping = threading.Event()
        self._bench: tuple[Parcel[Bench], Bench] | None = None
        log.addHandler(self)
        log.propagate = False

    def emit(self, record: logging.LogRecord) -> None:
        self.send(Warned(record.getMessage()))

    def run(self, job: Parcel[Job], bench: Parcel[Bench], folder: Path) -> Result | Failed:
        try:
            device = find_device(self.resources.device)
            activate(device, self.resources.threads)
            if self._bench is None or self._bench[0] is not bench:
                self._bench = bench, bench.open()
            capture = self.resources.capture
            return Worker(job.open(), self._bench[1], folder, device, self._report, capture).run()
        except Exception as error:
            return Failed(describe(error))

    def _report(self, event: Event) -> None:
        if self.stopping.is_set():
            raise StopJob
        self.send(event)

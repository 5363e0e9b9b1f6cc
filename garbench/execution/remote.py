"""What a local pool and a cluster share: on this side a thread a job, on that side a Guest."""

import gc
import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from garbench.core.errors import describe, log, warn
from garbench.core.isolation import isolated
from garbench.evaluation.prepared_task import PreparedTask
from garbench.execution.job import Job
from garbench.execution.parcel import Parcel
from garbench.execution.worker import Worker, stored_result
from garbench.planning.spec import Resources
from garbench.storage.results import Result
from garbench.storage.workspace import Workspace
from garbench.training.devices import find_device, keep_freed_memory
from garbench.training.events import Event, Listener, StopJob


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

    def submit(self, job: Job, prepared: PreparedTask, listener: Listener) -> Future[Result]:
        return self._threads.submit(self._answer, job, prepared, listener)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._end_workers()
        self._threads.shutdown()

    def _answer(self, job: Job, prepared: PreparedTask, listener: Listener) -> Result:
        relay = Relay(job, listener)
        try:
            result = stored_result(job, prepared, self.workspace.job(job.key))
            result = result or self._run(job, prepared, relay)
        except Exception as error:  # such as a method that cannot be pickled
            result = job.failed(describe(error))
        if relay.raised:
            raise relay.raised
        return result

    @abstractmethod
    def _run(self, job: Job, prepared: PreparedTask, relay: Relay) -> Result:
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
        self._prepared: tuple[Parcel[PreparedTask], PreparedTask] | None = None
        keep_freed_memory()
        gc.set_threshold(100_000, 10, 10)  # as the command line does
        log.addHandler(self)
        log.propagate = False

    def emit(self, record: logging.LogRecord) -> None:
        self.send(Warned(record.getMessage()))

    def run(
        self, job: Parcel[Job], prepared: Parcel[PreparedTask], folder: Path
    ) -> Result | Failed:
        try:
            device = find_device(self.resources.device)
            with isolated(device, self.resources.threads):
                if self._prepared is None or self._prepared[0] is not prepared:
                    self._prepared = prepared, prepared.open()
                task, capture = self._prepared[1], self.resources.capture
                return Worker(job.open(), task, folder, device, self._report, capture).run()
        except Exception as error:
            return Failed(describe(error))

    def _report(self, event: Event) -> None:
        if self.stopping.is_set():
            raise StopJob
        self.send(event)

"""Where jobs run."""

from concurrent.futures import Future
from importlib.util import find_spec
from typing import Protocol

from garbench.core.errors import InputError
from garbench.core.isolation import isolated
from garbench.evaluation.prepared_task import PreparedTask
from garbench.execution.job import Job
from garbench.execution.pool import Pool
from garbench.execution.worker import Worker
from garbench.planning.spec import Resources
from garbench.storage.results import Result
from garbench.storage.workspace import Workspace
from garbench.training.devices import find_device
from garbench.training.events import Listener, StopJob


class Executor(Protocol):
    @property
    def slots(self) -> int:
        """How many jobs run at once."""

    def submit(self, job: Job, prepared: PreparedTask, listener: Listener) -> Future[Result]:
        """Start a job. The listener is called in this process, perhaps on another thread.

        The job's files are in its workspace folder when a `Written` event or the result arrives.
        If the listener raises `StopJob`, the job ends and the future holds that exception.
        """

    def close(self) -> None:
        """End whatever still runs. Checkpoints stay."""


class InProcess:
    """One job at a time, here: `submit` returns when the job is done."""

    slots = 1

    def __init__(self, workspace: Workspace, resources: Resources) -> None:
        self.workspace, self.resources = workspace, resources

    def submit(self, job: Job, prepared: PreparedTask, listener: Listener) -> Future[Result]:
        future: Future[Result] = Future()
        device, folder = find_device(self.resources.device), self.workspace.job(job.key)
        worker = Worker(job, prepared, folder, device, listener, self.resources.capture)
        try:
            with isolated(device, self.resources.threads):
                future.set_result(worker.run())
        except StopJob as stop:
            future.set_exception(stop)
        return future

    def close(self) -> None:
        pass


def open_executor(workspace: Workspace, resources: Resources) -> Executor:
    if resources.ray:
        if find_spec("ray") is None:
            raise InputError("--ray needs Ray, here and on every node: pip install 'garbench[ray]'")
        from garbench.execution.cluster import Cluster

        return Cluster(workspace, resources, resources.ray)
    if (resources.jobs or 1) > 1:
        return Pool(workspace, resources)
    return InProcess(workspace, resources)

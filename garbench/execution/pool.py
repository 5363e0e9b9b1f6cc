"""`--jobs N`: processes on this machine, each with its share of the cores or GPUs.

Not `concurrent.futures.ProcessPoolExecutor`: there, one dead worker fails every job, workers
outlive a killed parent, and each runs the user's script again as it starts. Loky's cures only
the last, and it replaces a worker whose memory has grown by 300 MB.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

import torch

from garbench.core.machine import usable_threads
from garbench.evaluation.prepared_task import PreparedTask
from garbench.execution.job import Job
from garbench.execution.parcel import Parcel
from garbench.execution.remote import Relay, RemoteExecutor
from garbench.planning.spec import Resources
from garbench.storage.results import Result
from garbench.storage.workspace import Workspace
from garbench.training.devices import find_device


def divide(resources: Resources) -> list[Resources]:
    """Each worker's share. GPUs are dealt out in turn, so more jobs than GPUs share them."""
    count, device = resources.jobs or 1, find_device(resources.device)
    threads = resources.threads or max(1, usable_threads() // count)
    names = [str(device)]
    if device.type == "cuda" and device.index is None:
        names = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return [
        Resources(device=names[turn % len(names)], threads=threads, capture=resources.capture)
        for turn in range(count)
    ]


class Pool(RemoteExecutor):
    """Its workers start at once, so that they import torch while the rankers are prepared."""

    def __init__(self, workspace: Workspace, resources: Resources) -> None:
        self._workers = [_Process(share) for share in divide(resources)]
        self._idle: SimpleQueue[_Process] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        super().__init__(workspace, len(self._workers))

    def _run(self, job: Job, prepared: PreparedTask, relay: Relay) -> Result:
        worker = self._idle.get()
        try:
            return worker.run(job, prepared, self.workspace.job(job.key), relay)
        finally:
            self._idle.put(worker)

    def _end_workers(self) -> None:
        for worker in self._workers:
            worker.close()


class _Process:
    """This side of `pool_worker`. If the process dies, the next job gets a new one."""

    process: subprocess.Popen[bytes]
    prepared: PreparedTask | None
    """The one that the process holds."""

    def __init__(self, share: Resources) -> None:
        self.share, self.closed, self.lock = share, False, threading.Lock()
        self._start()

    def run(self, job: Job, prepared: PreparedTask, folder: Path, relay: Relay) -> Result:
        with self.lock:
            if self.process.poll() is not None and not self.closed:
                self._end()
                self._start()
        task = None if prepared is self.prepared else Parcel.of(prepared)
        order = self.share, Parcel.of(job), task, folder
        assert self.process.stdout
        try:
            self._send(order)
            self.prepared = prepared
            while (result := relay.receive(pickle.load(self.process.stdout))) is None:
                if relay.raised:
                    self._send(None)
        except (OSError, EOFError, pickle.UnpicklingError):
            return job.failed(f"its process {_cause_of_death(self.process.wait())}")
        return result

    def close(self) -> None:
        with self.lock:
            self.closed = True
            self._end()

    def _start(self) -> None:
        self.prepared = None
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "garbench.execution.pool_worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join(entry or "." for entry in sys.path),
                "OMP_NUM_THREADS": str(self.share.threads),  # for NumPy's threads too
            },
        )

    def _end(self) -> None:
        self.process.kill()  # safe at any moment: every file is replaced in one move
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout):
            assert pipe
            with suppress(OSError):
                pipe.close()

    def _send(self, order: object) -> None:
        assert self.process.stdin
        pickle.dump(order, self.process.stdin)
        self.process.stdin.flush()


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    name = signal.Signals(-status).name
    hint = ", perhaps for lack of memory: try fewer --jobs" if name == "SIGKILL" else ""
    return f"was killed by {name}{hint}"

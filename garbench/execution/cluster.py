"""`--ray ADDRESS`: each job in an actor of its own. No disk is shared: files travel as messages."""

import logging
import math
import os
import re
import signal
import socket
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ray
from ray.exceptions import OutOfMemoryError, RayActorError

from garbench.core.errors import InputError, describe, warn
from garbench.evaluation.prepared_task import PreparedTask
from garbench.execution.cluster_actor import Actor, File, files_in
from garbench.execution.job import Job
from garbench.execution.parcel import Parcel
from garbench.execution.remote import Relay, RemoteExecutor
from garbench.execution.worker import claimed
from garbench.planning.spec import Resources
from garbench.storage.files import within, write_bytes
from garbench.storage.results import Result
from garbench.storage.workspace import WEIGHTS, Workspace
from garbench.training import checkpoints
from garbench.training.events import Progress

ATTEMPTS = 3  # in a row without a new checkpoint; more, and the job itself is the likely cause
NOT_CUDA = re.compile(r"accelerator_type:((?:Apple|Intel|M\d(?!\d)).*)")  # M60 is NVIDIA's


class Demand(NamedTuple):
    """What each job asks Ray for, and how many ask at once."""

    cpus: int
    gpus: float
    slots: int


def other_gpus(nodes: Sequence[Mapping[str, float]]) -> set[str]:
    """The kinds that Ray counts as GPUs, and that torch does not reach through CUDA."""
    return {kind[1] for node in nodes for name in node if (kind := NOT_CUDA.fullmatch(name))}


def demand(resources: Resources, nodes: Sequence[Mapping[str, float]]) -> Demand:
    if resources.device not in ("auto", "cpu", "cuda"):
        raise InputError("Ray assigns the GPUs: with --ray, --device is auto, cpu or cuda.")
    cpus = resources.threads or 1
    nodes = [{**node, "GPU": 0} if other_gpus([node]) else node for node in nodes]
    gpus = 0 if resources.device == "cpu" else int(sum(node.get("GPU", 0) for node in nodes))
    if resources.device == "cuda" and not gpus:
        raise InputError("--device cuda: the Ray cluster has no GPU for CUDA.")
    sharing = math.ceil((resources.jobs or 1) / gpus) if gpus else 0
    fitting = sum(
        int(min(node.get("CPU", 0) // cpus, node.get("GPU", 0) * sharing if gpus else math.inf))
        for node in nodes
    )
    if not fitting:
        wanted = f"{cpus} CPUs" + (" and a GPU" if gpus else "")
        raise InputError(f"No node of the Ray cluster has {wanted}, which each job needs.")
    # Rounded down, as Ray counts in ten-thousandths.
    return Demand(cpus, (10_000 // sharing) / 10_000 if gpus else 0, resources.jobs or fitting)


class Cluster(RemoteExecutor):
    def __init__(self, workspace: Workspace, resources: Resources, address: str) -> None:
        self._connected_here = not ray.is_initialized()
        if self._connected_here:
            _connect(address)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        try:
            self.demand = demand(resources, nodes)
        except InputError:
            self._disconnect()
            raise
        device = "cuda" if self.demand.gpus else "cpu"
        self._share = Resources(device=device, threads=self.demand.cpus, capture=resources.capture)
        avoided = ",".join(other_gpus(nodes)) if self.demand.gpus else ""
        self._actors = ray.remote(Actor).options(
            num_cpus=self.demand.cpus,
            num_gpus=self.demand.gpus,
            label_selector={"ray.io/accelerator-type": f"!in({avoided})"} if avoided else None,
        )
        self._shared: dict[int, tuple[PreparedTask, Any]] = {}
        self._packing, self._closing = threading.Lock(), threading.Event()
        super().__init__(workspace, self.demand.slots)

    def close(self) -> None:
        super().close()
        self._disconnect()

    def _end_workers(self) -> None:
        self._closing.set()

    def _disconnect(self) -> None:
        if self._connected_here:
            ray.shutdown()

    def _run(self, job: Job, prepared: PreparedTask, relay: Relay) -> Result:
        def waiting(event: Any) -> None:
            relay.receive(event)
            self._check_open()

        folder, losses = self.workspace.job(job.key), 0
        with claimed(folder, waiting):
            while True:
                saved = checkpoints.saved_updates(folder)
                try:
                    return self._attempt(job, prepared, folder, relay)
                except (RayActorError, OutOfMemoryError) as error:
                    losses = 1 if checkpoints.saved_updates(folder) > saved else losses + 1
                    if losses == ATTEMPTS or relay.raised:
                        return job.failed(f"Ray lost its worker {losses} times: {error}")
                    warn(f"Ray lost the worker of {job.blank.label}. It resumes elsewhere.")

    def _attempt(self, job: Job, prepared: PreparedTask, folder: Path, relay: Relay) -> Result:
        relay.receive(Progress("waiting for a node"))
        actor: Any = self._actors.remote()
        try:
            order = self._share, Parcel.of(job), self._stored(prepared), list(files_in(folder))
            self._get(actor.start.remote(*order))
            while True:
                message = self._get(actor.receive.remote(relay.raised is not None))
                if isinstance(message, File):
                    _keep(message, folder)
                elif result := relay.receive(message):
                    return result
        finally:
            ray.kill(actor)

    def _stored(self, prepared: PreparedTask) -> Any:
        """The task in Ray's object store, from which each node fetches it once."""
        with self._packing:
            if id(prepared) not in self._shared:
                self._shared[id(prepared)] = prepared, ray.put(Parcel.of(prepared))
            return self._shared[id(prepared)][1]

    def _get(self, answer: Any) -> Any:
        while not ray.wait([answer], timeout=0.5)[0]:
            self._check_open()
        self._check_open()
        return ray.get(answer)

    def _check_open(self) -> None:
        if self._closing.is_set():
            raise InterruptedError("the command is ending")


def _keep(file: File, folder: Path) -> None:
    path = within(folder, file.name)
    try:
        write_bytes(path, file.content)
    except OSError as error:
        if file.name == WEIGHTS:
            raise
        warn(f"Could not write {path} ({error.strerror}). The job goes on.")
    else:
        checkpoints.drop_superseded(path)


def _connect(address: str) -> None:
    if address != "auto":
        _knock(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        raise InputError(
            f"Cannot join the Ray cluster at {address} ({describe(error)})."
        ) from error
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own would skip our tidy end


def _knock(address: str) -> None:
    """Ray itself would try a dead address for minutes, and start a cluster for "local"."""
    parts = re.fullmatch(r"(?:ray://)?\[?([^\[\]/]+)\]?:(\d{1,5})", address)
    if not parts or int(parts[2]) > 65535:
        raise InputError(f"Bad --ray {address!r}: write the head's HOST:PORT, or auto.")
    try:
        socket.create_connection((parts[1], int(parts[2])), timeout=10).close()
    except OSError as error:
        raise InputError(
            f"Cannot reach a Ray cluster at {address} ({error.strerror or error}). "
            "Start one with `ray get-auth-token --generate` and `ray start --head`."
        ) from error

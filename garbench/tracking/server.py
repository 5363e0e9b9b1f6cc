"""MLflow's web UI, served on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from garbench.core.errors import InputError
from garbench.storage.workspace import Workspace
from garbench.tracking import configure_mlflow
from garbench.tracking.connection import database_uri, server_uri

HOST = "127.0.0.1"
START_SECONDS = 180


@contextmanager
def serve(workspace: Workspace, port: int) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Yields the address once the server listens, and stops the server afterwards."""
    configure_mlflow()
    port = _free(port)
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--backend-store-uri", server_uri() or database_uri(workspace.database)]
    command += ["--artifacts-destination", str(workspace.root / "artifacts"), "--workers", "1"]
    environment = os.environ | {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # spares nine processes
        # If it finds docker on the PATH, MLflow removes other servers' sandbox containers.
        "PATH": str(workspace.root / "no-programs"),
    }
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("wb") as log:
        server = subprocess.Popen(command, env=environment, stdout=log, stderr=log, cwd=scratch)
        try:
            _await(port, server, Path(log.name))
            yield f"http://{HOST}:{port}", server
        finally:
            _stop(server)


def _free(port: int) -> int:
    try:
        with socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise InputError(f"Port {port} is not free. Choose another with --port.") from error


def _await(port: int, server: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        # Not by connecting: another program may have taken the port while the server started.
        with suppress(psutil.Error):
            sockets = (each for process in _family(server) for each in process.net_connections())
            if any(s.status == psutil.CONN_LISTEN and s.laddr.port == port for s in sockets):
                return
        time.sleep(0.2)
    _free(port)
    raise InputError(f"The MLflow server did not start:\n{log.read_text(errors='replace')[-2000:]}")


def _family(server: subprocess.Popen[bytes]) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(server.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def _stop(server: subprocess.Popen[bytes]) -> None:
    """`mlflow server` leaves its web process running when it is terminated alone."""
    for process in (processes := _family(server)):
        process.terminate()
    for survivor in psutil.wait_procs(processes, timeout=5)[1]:
        survivor.kill()

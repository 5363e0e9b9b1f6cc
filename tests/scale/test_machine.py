"""A container's limits, a busy machine, and a port that another program takes."""

import os
import socket
import subprocess
import sys

import pytest

from garbench import InputError
from garbench.core import machine
from garbench.execution.cores import Room
from garbench.execution.pool import divide
from garbench.planning.spec import Resources
from garbench.storage.workspace import Workspace
from garbench.tracking.server import serve

MB = 1 << 20
CONTAINERS = {
    "version 2": {
        "own": "0::/",
        "cpu.max": "150000 100000",
        "memory.max": 100 * MB,
        "memory.current": 90 * MB,
        "memory.stat": f"anon 5\nactive_file {10 * MB}\ninactive_file {20 * MB}",
    },
    "a cluster job's step": {
        "own": "0::/job/step",
        "job/step/cpu.max": "max 100000",
        "job/step/memory.max": "max",
        "job/cpu.max": "200000 100000",
        "job/memory.max": 100 * MB,
        "job/memory.current": 60 * MB,
        "job/memory.stat": "anon 5",
    },
    "version 1, which names a group that is not mounted": {
        "own": "4:memory:/docker/a1\n3:cpu,cpuacct:/docker/a1\n1:name=systemd:/",
        "cpu,cpuacct/cpu.cfs_quota_us": 200_000,
        "cpu,cpuacct/cpu.cfs_period_us": 100_000,
        "memory/memory.limit_in_bytes": 100 * MB,
        "memory/memory.usage_in_bytes": 90 * MB,
        "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {30 * MB}",
    },
}


@pytest.fixture
def contain(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "GROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr("torch.get_num_threads", lambda: 64)

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


@pytest.mark.parametrize("kind", CONTAINERS)
def test_jobs_keep_within_a_containers_limits(contain, kind):
    contain(CONTAINERS[kind])
    assert machine.usable_memory() == (40 * MB, 100 * MB)
    assert (Room.now().cores, Room.now().workers) == (2, 0)
    assert [share.threads for share in divide(Resources(jobs=2, device="cpu"))] == [1, 1]


def test_without_limits_they_have_the_machine(contain):
    for files in ({}, {"own": "1:cpu:/", "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 1}):
        contain(files)
        assert machine.usable_threads() == 64
        assert machine.usable_memory().total == machine.psutil.virtual_memory().total


@pytest.mark.skipif(sys.platform != "linux", reason="it reads GNU OpenMP's report")
def test_threads_spin_only_briefly_while_they_wait():
    env = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    command = [sys.executable, "-c", "from garbench import to_float"]
    ended = subprocess.run(command, env=env | {"OMP_DISPLAY_ENV": "verbose"}, capture_output=True)
    assert b"GOMP_SPINCOUNT = '1000'" in ended.stderr


@pytest.mark.slow
def test_a_port_that_is_taken_while_mlflow_starts_is_not_shown_as_ready(workspace, monkeypatch):
    def start_second(command, start=subprocess.Popen, **how):
        other.bind(("127.0.0.1", int(command[command.index("--port") + 1])))
        other.listen()
        return start(command, **how)

    monkeypatch.setattr("garbench.tracking.server.subprocess.Popen", start_second)
    with (
        socket.socket() as other,
        pytest.raises(InputError, match="is not free"),
        serve(Workspace(workspace), 0),
    ):
        pass

"""A real cluster of two nodes, which never leaves loopback."""

import importlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from garbench import InputError
from garbench.execution.job import Job
from garbench.planning.spec import Resources, Spec
from garbench.runs.runner import Runner
from garbench.storage.workspace import Workspace
from garbench.training.events import Progress, Written
from scale.parts import FLAGS, TASK, metrics, typed_in, until, weights

# Ray reads these as it is imported. Without the first, it finds its address by a route to 8.8.8.8.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
ray = pytest.importorskip("ray")

from garbench.execution.cluster import demand  # noqa: E402

pytestmark = pytest.mark.slow

LOOSE_METHOD = """
from garbench_builtin.methods.garnet import Garnet

class Loose(Garnet):
    name = "loose"
    version = {}
"""


# `ray`, less two parts that ask the clouds' metadata addresses, even with usage statistics off.
# It may join a cluster, as on any Linux, but takes loopback for its address.
RAY = """
import ray._private.accelerators, ray._private.node, ray.scripts.scripts
ray._private.node.Node.start_api_server = lambda *_, **__: None
ray._private.accelerators.get_all_accelerator_resource_names = set
ray._private.ray_constants.ENABLE_RAY_CLUSTER = True
ray._private.services.get_node_ip_address = lambda *_: "127.0.0.1"
ray.scripts.scripts.main()
"""
MANUAL = Path(__file__).parents[2] / "docs" / "scale.md"


class Cluster:
    """Started by the manual's commands."""

    def __init__(self, scratch):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address, self.scratch, self.nodes = f"127.0.0.1:{self.port}", scratch, []

    def start(self):
        for line in re.findall(r"^ray ([^#\n]+)", MANUAL.read_text("utf-8"), re.MULTILINE):
            words = line.replace("head:6379", self.address).split()
            if words[0] == "start":
                self.start_node(words)
            else:
                subprocess.run([sys.executable, "-c", RAY, *words], check=True, capture_output=True)

    def start_node(self, words):
        words += ["--block", "--num-cpus=1", "--node-ip-address=127.0.0.1"]
        words += [f"--port={self.port}", "--no-monitor"] * ("--head" in words)
        with (log := Path(self.scratch, f"node-{len(self.nodes)}")).open("w") as file:
            node = psutil.Popen([sys.executable, "-uc", RAY, *words], stdout=file, stderr=file)
        self.nodes.append(node)
        until(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()

    def kill_last_node(self):
        node = self.nodes.pop()
        with suppress(psutil.NoSuchProcess):
            for process in [*node.children(recursive=True), node]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        node.wait()


@pytest.fixture(scope="module")
def cluster():
    assert ray.util.get_node_ip_address() == "127.0.0.1"
    # A short path, as Ray keeps Unix sockets in it.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as scratch:
        for name in ("RAY_TMPDIR", "TMPDIR", "HOME"):  # the token goes into the last
            patch.setenv(name, scratch)
        patch.setenv("PYTHONPATH", scratch, prepend=os.pathsep)
        Path(scratch, "loose_method.py").write_text(LOOSE_METHOD.format(1))
        started = Cluster(scratch)
        try:
            started.start()
            yield started
        finally:
            ray.shutdown()
            while started.nodes:
                started.kill_last_node()


def test_the_cluster_listens_on_loopback_only(cluster):
    processes = [process for node in cluster.nodes for process in node.children(recursive=True)]
    listening = {s.laddr.ip for p in processes for s in p.net_connections() if s.status == "LISTEN"}
    assert {address.removeprefix("::ffff:") for address in listening} - {"::1"} == {"127.0.0.1"}


@pytest.mark.parametrize("token", [{}, {"RAY_AUTH_TOKEN": "of-another-cluster"}])
def test_a_command_without_the_clusters_token_is_told_so(cluster, tmp_path, token):
    command = [sys.executable, "-m", "garbench", "run", *FLAGS, "--ray", cluster.address]
    elsewhere = os.environ | {"HOME": str(tmp_path), "GARBENCH_WORKSPACE": str(tmp_path)} | token
    ended = subprocess.run(command, env=elsewhere, capture_output=True, text=True)
    assert (ended.returncode, "Traceback" in ended.stderr) == (2, False), ended.stderr
    assert re.search("Cannot join the Ray cluster.*token", ended.stderr)
    assert not (tmp_path / "rankers").exists()


def test_a_lost_nodes_job_resumes_on_the_other(cluster, workspace, serial, tmp_path, caplog):
    gate, events = tmp_path / "gate", defaultdict(list)
    held = f"while self.updates == 50 and not Path({str(gate)!r}).exists(): time.sleep(0.05)"
    with Runner(Workspace(workspace), None, Resources(ray=cluster.address), quiet=True) as runner:
        plan = runner.plan(Spec.parse(methods=typed_in(held), **TASK))
        other = runner.plan(Spec.parse(methods=typed_in(held + " or 0"), **TASK))
        prepared = runner.prepare(plan)
        jobs = [Job.of(prepared, each.methods[0], 0) for each in (plan, other)]
        assert runner.executor.slots == 2
        futures = [runner.executor.submit(job, prepared, events[job.key].append) for job in jobs]

        halfway = Progress("training", 50, 100)  # the last that a held job sends
        until(lambda: all(halfway in events[j.key] for j in jobs) or any(f.done() for f in futures))
        assert [future.result().error for future in futures if future.done()] == []
        saved = Written("checkpoint-000000050.safetensors")
        assert all(saved in events[job.key] for job in jobs)
        assert all((workspace / "jobs" / job.key / saved.name).exists() for job in jobs)
        cluster.kill_last_node()
        until(lambda: "It resumes elsewhere" in caplog.text)
        gate.touch()
        results = [future.result() for future in futures]

    means = {name: value["mean"] for name, value in serial.metrics["garnet"].items()}
    for result in results:
        assert result.values.items() >= means.items()
        assert weights(workspace)[result.key] == serial.weights[serial.keys["garnet"]]
        folder = workspace / "jobs" / result.key
        stored = {path.name.rpartition("-")[0] for path in folder.glob("measurements/*")}
        assert stored == {*result.measurements, "portraits"}
        assert not list(folder.glob("checkpoint-*"))
    reported = [
        [e.done for e in heard if isinstance(e, Progress) and e.activity == "training"]
        for heard in events.values()
    ]
    assert sorted(reported) == [[0, 25, 50, 50, 75, 100], [0, 25, 50, 75, 100]]


def test_the_command_gives_the_serial_numbers(cluster, cli, workspace, serial):
    flags = ["--methods", "fbgan", "--ray", cluster.address, "--workspace", workspace]
    ended = cli("run", *FLAGS, *flags)
    assert ended.status == 0, ended.err
    assert metrics(ended.out)["fbgan"] == serial.metrics["fbgan"]


def test_trials_give_the_same_numbers_here_in_a_pool_and_on_the_cluster(
    cluster, cli, workspace, tmp_path
):
    def trials(name, *where):
        folder = shutil.copytree(workspace, tmp_path / name)
        task = ["--preset", "smoke", "--methods", "garnet", "--trials", 2, "--format", "json"]
        ended = cli("tune", *task, "--device", "cpu", "--threads", 1, "--workspace", folder, *where)
        assert ended.status == 0, ended.err
        return [(trial["options"], trial["metrics"]) for trial in json.loads(ended.out)]

    here = trials("here")
    assert here[0] != here[1]
    assert trials("pool", "--jobs", 2) == trials("cluster", "--ray", cluster.address) == here


def test_a_node_with_other_code_stores_nothing(cluster, workspace, tmp_path, monkeypatch):
    (tmp_path / "loose_method.py").write_text(LOOSE_METHOD.format(2))
    monkeypatch.syspath_prepend(tmp_path)
    spec = Spec.parse(methods=importlib.import_module("loose_method").Loose, **TASK)
    before = weights(workspace)
    with Runner(Workspace(workspace), None, Resources(ray=cluster.address), quiet=True) as runner:
        [failure] = runner.run([spec]).failures
    assert "The worker's code for loose_method:Loose differs" in failure
    assert weights(workspace) == before


def test_bad_addresses_are_refused_before_any_work(cli, tmp_path, monkeypatch):
    def error(address):
        ended = cli("run", *FLAGS, "--ray", address, "--workspace", tmp_path)
        assert ended.status == 2
        return ended.err

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert f"Cannot reach a Ray cluster at {address}" in error(address)
        assert "write the head's HOST:PORT" in error("local")
        monkeypatch.setitem(sys.modules, "ray", None)
        assert "pip install 'garbench[ray]'" in error(address)
    assert not (tmp_path / "rankers").exists()


NODES = [{"CPU": 4}, {"CPU": 8, "GPU": 2}]


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({}, (1, 1, 2)),
        ({"jobs": 5}, (1, 0.3333, 5)),
        ({"device": "cpu"}, (1, 0, 12)),
        ({"device": "cpu", "threads": 3}, (3, 0, 3)),
    ],
)
def test_what_a_job_asks_for(asked, expected):
    assert demand(Resources(**asked), NODES) == expected


@pytest.mark.parametrize(
    ("kind", "gpus"),
    [("M2-Pro", 0), ("Apple-Silicon", 0), ("Intel-GPU-Max-1550", 0), ("M60", 1), ("A100", 1)],
)
def test_only_cuda_gpus_are_asked_for(kind, gpus):
    node = {"CPU": 4, "GPU": 1, f"accelerator_type:{kind}": 1}
    assert demand(Resources(), [node]).gpus == gpus


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"device": "cuda"}, "has no GPU"),
        ({"device": "cuda:1"}, "Ray assigns the GPUs"),
        ({"threads": 5}, "No node of the Ray cluster has 5 CPUs"),
    ],
)
def test_what_no_node_has_is_refused(asked, message):
    with pytest.raises(InputError, match=message):
        demand(Resources(**asked), NODES[:1])

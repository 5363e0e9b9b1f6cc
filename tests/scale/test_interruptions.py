"""However a command ends, the next one finishes with the same weights and one MLflow run."""

import os
import resource
import signal
from contextlib import suppress

import psutil
import pytest

from garbench.execution.job import Job
from garbench.planning.spec import Resources, Spec
from garbench.runs.runner import Runner
from garbench.storage.workspace import Workspace
from garbench.training.events import Progress
from scale.parts import FLAGS, ONE_WHOLE_RUN, TASK, metrics, runs_of, until, weights

pytestmark = [pytest.mark.slow, pytest.mark.mlflow]


@pytest.fixture
def resume(cli, workspace, serial):
    def run(method, step):
        ended = cli("run", *FLAGS, "--methods", method, "--workspace", workspace)
        key = serial.keys[method]
        assert ended.status == 0, ended.err
        assert f"{method} seed 0: training {step}/100" in ended.err
        assert weights(workspace)[key] == serial.weights[key]
        assert metrics(ended.out)[method] == serial.metrics[method]
        assert runs_of(workspace, key) == ONE_WHOLE_RUN
        assert not list((workspace / "jobs" / key).glob("checkpoint-*"))
        return ended

    return run


@pytest.mark.parametrize("method", ["garnet", "fbgan"])
def test_sigkill(start, workspace, resume, method):
    command = start("--methods", method, "--workspace", workspace, hold_at=75)
    command.await_hold()
    command.process.kill()
    assert command.status() == -signal.SIGKILL
    resume(method, 75)


def test_sigterm_and_then_a_truncated_checkpoint(start, workspace, serial, resume):
    command = start("--methods", "garnet", "--workspace", workspace, hold_at=75)
    command.await_hold()
    command.until(lambda: runs_of(workspace, serial.keys["garnet"]) == [("RUNNING", [25, 50, 75])])
    command.process.terminate()
    assert command.status() == 130
    assert "Traceback" not in command.read("err")
    assert runs_of(workspace, serial.keys["garnet"]) == [("KILLED", [25, 50, 75])]

    newest = workspace / "jobs" / serial.keys["garnet"] / "checkpoint-000000075.safetensors"
    os.truncate(newest, newest.stat().st_size - 100)
    assert "is damaged" in resume("garnet", 50).err


@pytest.mark.parametrize(("ending", "status"), [("ctrl-c", 130), ("sigkill", -signal.SIGKILL)])
def test_a_pool_ends_with_its_command(start, workspace, ending, status):
    command = start("--jobs", 2, "--steps", 10**6, "--workspace", workspace)
    command.until(lambda: command.read("err").count("seed 0: training") >= 2)
    workers = psutil.Process(command.process.pid).children()
    assert len(workers) == 2
    if ending == "ctrl-c":
        os.killpg(command.process.pid, signal.SIGINT)  # a terminal signals the whole group
    else:
        command.process.kill()
    assert command.status() == status
    until(lambda: not any(map(is_running, workers)))
    assert "Traceback" not in command.read("err")


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_full_disk(workspace, serial, resume, caplog):
    """From step 25 on, the kernel refuses to write a file as large as the weights."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill(event):
        if event == Progress("training", 25, 100):
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))

    with Runner(Workspace(workspace), resources=Resources(device="cpu"), quiet=True) as runner:
        prepared = runner.prepare(plan := runner.plan(Spec.parse(methods="garnet", **TASK)))
        job = Job.of(prepared, plan.methods[0], 0)
        try:
            result = runner.executor.submit(job, prepared, fill).result()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "File too large" in result.error
    assert caplog.text.count("Could not write a checkpoint") == 2  # and training went on
    kept = [path.name for path in (workspace / "jobs" / job.key).glob("*safetensors*")]
    assert kept == ["checkpoint-000000025.safetensors"]
    resume("garnet", 25)

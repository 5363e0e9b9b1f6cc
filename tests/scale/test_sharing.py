"""Several commands in one workspace."""

import pytest

import logged
from garbench.runs.history import recorded_results
from garbench.storage.workspace import Workspace
from scale.parts import ONE_WHOLE_RUN, metrics, runs_of, weights

pytestmark = [pytest.mark.slow, pytest.mark.mlflow]

STRETCHES = [0, 25, 50, 75]


def test_four_commands_start_together_in_an_empty_workspace(start, serial, tmp_path):
    asked = ["garnet", "fbgan", "garnet,fbgan", "fbgan,garnet"]
    commands = [start("--methods", methods, "--workspace", tmp_path) for methods in asked]
    for methods, command in zip(asked, commands, strict=True):
        assert command.status() == 0, command.read("err")
        shown = [*methods.split(","), "real", "real-top", "real-blurred"]
        assert metrics(command.read("out")) == {name: serial.metrics[name] for name in shown}

    trained = sorted(line for c in commands for line in c.read("stretches").splitlines())
    assert trained == [f"{method} {step}" for method in ("fbgan", "garnet") for step in STRETCHES]
    assert sum(c.read("err").count("judge for small: training 0/") for c in commands) == 1
    assert weights(tmp_path) == serial.weights
    assert len(logged.experiments(tmp_path)) == 2
    assert sorted(result.method for result in recorded_results(Workspace(tmp_path))) == sorted(
        serial.metrics
    )


def test_two_commands_run_the_same_job(start, serial, workspace):
    first = start("--methods", "garnet", "--workspace", workspace, hold_at=50)
    first.await_hold()
    second = start("--methods", "garnet", "--workspace", workspace)
    second.until(lambda: "waiting for another process" in second.read("err"))
    first.release()
    assert (first.status(), second.status()) == (0, 0)
    assert second.read("stretches") == ""
    assert metrics(second.read("out"))["garnet"] == serial.metrics["garnet"]
    assert runs_of(workspace, serial.keys["garnet"]) == ONE_WHOLE_RUN

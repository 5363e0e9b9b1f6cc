import multiprocessing
import os
import shutil
import signal
import sys
from contextlib import suppress
from typing import NamedTuple

import pytest

from garbench.storage.files import read_facts
from garbench.storage.formats import WEIGHTS
from scale import parts


class Serial(NamedTuple):
    """What an undisturbed run of GARNet and FBGAN in one process gives."""

    metrics: dict
    keys: dict
    weights: dict


@pytest.fixture(scope="session")
def serial(cli, finished_workspace, tmp_path_factory):
    folder = shutil.copytree(finished_workspace, tmp_path_factory.mktemp("serial") / "workspace")
    before = parts.weights(folder)
    ended = cli("run", *parts.FLAGS, "--workspace", folder)
    assert ended.status == 0, ended.err
    weights = {key: value for key, value in parts.weights(folder).items() if key not in before}
    facts = {k: read_facts(folder / "jobs" / k / "weights.safetensors", WEIGHTS) for k in weights}
    keys = {facts[key]["method"]["name"]: key for key in weights}
    return Serial(parts.metrics(ended.out), keys, weights)


class Command:
    """`garbench` in a process of its own."""

    def __init__(self, context, arguments, folder, *disturbances):
        self.folder = folder
        self.process = context.Process(
            target=parts.command, args=(arguments, folder, *disturbances)
        )
        self.process.start()

    def read(self, name):
        return path.read_text() if (path := self.folder / name).exists() else ""

    def until(self, condition):
        parts.until(lambda: condition() or not self.process.is_alive())
        assert self.process.is_alive(), self.read("err")

    def await_hold(self):
        self.until((self.folder / "held").exists)

    def release(self):
        (self.folder / "released").touch()

    def status(self):
        parts.until(lambda: not self.process.is_alive())
        return self.process.exitcode


@pytest.fixture
def start(serial, tmp_path_factory):
    """Starts commands. They are forked from a server that has paid for the imports once."""
    context, commands = multiprocessing.get_context("forkserver"), []
    heavy = ("garbench", "mlflow.store", "sklearn.datasets", "torch._dynamo", "pytest")
    context.set_forkserver_preload([name for name in sys.modules if name.startswith(heavy)])

    def run(*arguments, hold_at=None, kill_at=None):
        words = ["run", *parts.FLAGS, *map(str, arguments)]
        commands.append(
            Command(context, words, tmp_path_factory.mktemp("command"), hold_at, kill_at)
        )
        return commands[-1]

    yield run
    for command in commands:
        with suppress(ProcessLookupError):
            os.killpg(command.process.pid, signal.SIGKILL)

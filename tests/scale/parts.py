"""What the tests of this folder share."""

import json
import os
import signal
import sys
import time
from collections import Counter
from pathlib import Path

import sqlalchemy

import logged
from garbench.core.digest import digest
from garbench.planning.registry import installed
from garbench.storage.files import read_tensors
from garbench.storage.formats import WEIGHTS
from garbench.training.stepping import Stepper

# Checkpoints fall at steps 25, 50 and 75, and FBGAN's feedback begins at 50.
SMALL = {"dcgan.width": 4, "dcgan.critic_width": 4}
TASK = {"preset": "smoke", "steps": 100, "set": SMALL}
FLAGS = ["--preset", "smoke", "--steps", "100", "--device", "cpu", "--format", "json"]
FLAGS += [f"--set={name}={value}" for name, value in SMALL.items()]


def until(condition):
    """Waits for something that is bound to happen. The limit only keeps a fault from hanging."""
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def metrics(printed):
    return {row["method"]: row["metrics"] for row in json.loads(printed)}


def weights(workspace):
    """A hash of each finished job's weights, by the job's key."""
    files = Path(workspace).glob("jobs/*/weights.safetensors")
    return {path.parent.name: digest(read_tensors(path, WEIGHTS)[0]) for path in files}


def runs_of(workspace, key):
    """MLflow's runs of one job: each one's status, and the steps of one of its loss curves."""
    found, client = [], logged.client(workspace)
    for run in (r for r in logged.runs(workspace) if r.data.tags.get("garbench.job") == key):
        loss = min((name for name in run.data.metrics if name.startswith("loss/")), default="none")
        curve = client.get_metric_history(run.info.run_id, loss)
        found.append((run.info.status, sorted(point.step for point in curve)))
    return found


ONE_WHOLE_RUN = [("FINISHED", [25, 50, 75, 100])]


def typed_in(before_step):
    """GARNet with a hook, defined as in a notebook: no other process can import it."""
    source = f"""
import os, signal, time, garbench
from pathlib import Path

class Typed(Garnet):
    name = "typed"

    class Options(Garnet.Options):
        note: str = "typed in"

    def before_step(self):
        {before_step}
        super().before_step()
"""
    cell = {"__name__": "__main__", "Garnet": installed().get("method", "garnet")}
    exec(source, cell)
    return cell["Typed"]


def count_writes(folder, kill_at):
    """Counts files as they are put in place, and SQL statements, and dies before one of them."""
    counts = Counter()

    def note(kind):
        counts[kind] += 1
        (folder / "counts").write_text(json.dumps(counts))
        if (kind, counts[kind]) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(lambda event, _: event == "os.rename" and note("file"))
    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", lambda *_: note("sql"))


def command(arguments, folder, hold_at, kill_at):
    """The body of a `garbench` process. It notes each stretch, and can wait before one."""
    os.environ["GARBENCH_MLFLOW"] = "always"  # a fork has the settings of the first test
    from garbench.cli import main

    os.setsid()  # a group of its own, as a shell would give it
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background pytest ignores it
    for descriptor, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(folder / name, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.stdout.reconfigure(line_buffering=True)
    advance = Stepper.advance
    if kill_at:
        count_writes(folder, kill_at)

    def watched(stepper):
        if stepper.method.updates == hold_at:
            (folder / "held").touch()
            until((folder / "released").exists)
        with (folder / "stretches").open("a") as notes:
            print(stepper.method.name, stepper.method.updates, file=notes)
        return advance(stepper)

    Stepper.advance = watched
    main(arguments)

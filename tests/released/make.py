"""How the archives were made, each with its own release on the path.

python make.py first NEW_FOLDER     # commit 27d294d, for stored.tar.xz
python make.py second NEW_FOLDER    # commit 44bac45, for second.tar.xz
python make.py third NEW_FOLDER     # commit 2198551, for third.tar.xz
"""

import contextlib
import io
import json
import os
import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
TASK = "--dataset bars --preset smoke"
sys.path.append(str(HERE / "site"))
os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)


def garbench(command):
    from garbench.cli import main

    with contextlib.redirect_stdout(out := io.StringIO()), contextlib.suppress(SystemExit):
        main(command.split())
    return out.getvalue()


def interrupted(command):
    from garbench.training.stepping import Stepper

    def halfway(stepper, advance=Stepper.advance):
        if stepper.method.updates:
            Stepper.advance = advance
            raise KeyboardInterrupt
        return advance(stepper)

    Stepper.advance = halfway
    garbench(command)


def delete_in_mlflow(method):
    from mlflow import MlflowClient

    client = MlflowClient("sqlite:///workspace/mlflow.db")
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    [run] = client.search_runs(experiments, f"params.method = '{method}'")
    client.delete_run(run.info.run_id)


def first():
    garbench(f"run {TASK} --methods garnet,keen,gan0")
    delete_in_mlflow("gan0")
    script = subprocess.check_output([sys.executable, HERE / "script.py", "workspace"])
    garbench(f"tune {TASK} --methods blend --trials 3 --floor diversity=0 --floor fd=1e9")
    garbench(f"run {TASK} --methods blend --tuned")
    garbench("sample garnet --n 40 --out samples")
    garbench(f"score samples {TASK} --name outside")
    garbench("export results.json --rankers rankers.safetensors")
    garbench("import --rankers rankers.safetensors --workspace other")
    garbench(f"run {TASK} --methods gan1 --workspace other")
    garbench("export other.json --workspace other")
    garbench("import other.json")
    unbroken = garbench(f"run {TASK} --methods fbgan --workspace other --format json")
    interrupted(f"run {TASK} --methods fbgan")
    printed = {"script": script, "unbroken": unbroken}
    pack("stored.tar.xz", printed, "samples", "rankers.safetensors")


def second():
    garbench(f"run {TASK} --methods garnet,keen,steady,gan0")
    delete_in_mlflow("gan0")
    garbench(f"run {TASK} --base latent-flow --methods rwr")
    script = subprocess.check_output([sys.executable, HERE / "script.py", "workspace"])
    garbench(f"tune {TASK} --methods blend --trials 2 --floor diversity=0 --floor fd=1e9")
    garbench(f"run {TASK} --methods blend --tuned")
    garbench("export results.json")
    interrupted(f"run {TASK} --methods fbgan")
    pack("second.tar.xz", {"script": script})


def blind_votes(*runs):
    from garbench.collecting.ballot_box import BallotBox
    from garbench.collecting.blind_test import BlindTest
    from garbench.runs.history import open_workspace

    test = BlindTest(open_workspace("workspace"), runs, None)
    box = BallotBox(test, test.file, None)
    for choice in ("left", "right", "tie") * 4:
        box.cast(box.next("script")[0], choice, "script")


def third():
    from garbench_builtin.methods.shared import selection

    sys.modules["garbench_builtin.methods.selection"] = selection  # as in conftest.py
    from garbench_lab.bars import Bars

    Bars.load = lambda self, load=Bars.load: replace(load(self), distinct=True)
    on_base = f"{TASK} --base latent-flow"
    garbench(f"run {TASK} --methods garnet,keen,steady")
    garbench("remove steady")
    blind_votes("garnet", "keen")
    garbench(f"tune {TASK} --methods blend --trials 2 --floor diversity=0 --floor fd=1e9")
    garbench(f"run {on_base} --methods best-of-n --drift 0.5")
    garbench(f"tune {on_base} --methods rwr --trials 2")
    garbench(f"run {on_base} --methods rwr --tuned")
    garbench("sample rwr --n 8 --out samples")
    garbench(f"run {on_base} --reward jpeg --methods raft")
    garbench("export results.json --rankers rankers.safetensors")
    interrupted(f"run {on_base} --methods gan2")
    pack("third.tar.xz", {}, "samples", "rankers.safetensors")


def pack(archive, printed, *files):
    printed["board"] = garbench("leaderboard --format json")
    Path("printed.json").write_text(json.dumps({k: json.loads(v) for k, v in printed.items()}))
    with tarfile.open(HERE / archive, "w:xz") as tar:
        for name in ("workspace", "results.json", "printed.json", *files):
            tar.add(name, filter=lambda member: None if member.name.endswith(".lock") else member)


(folder := Path(sys.argv[2])).mkdir()
os.chdir(folder)
os.environ["GARBENCH_WORKSPACE"] = "workspace"
{"first": first, "second": second, "third": third}[sys.argv[1]]()

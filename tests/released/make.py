"""How the archives were made, each with its own release on the path.

python make.py first NEW_FOLDER     # commit 27d294d, for stored.tar.xz
python make.py second NEW_FOLDER    # commit 44bac45, for second.tar.xz
"""

import contextlib
import io
import json
import os
import subprocess
import sys
import tarfile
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


def pack(archive, printed, *files):
    printed["board"] = garbench("leaderboard --format json")
    Path("printed.json").write_text(json.dumps({k: json.loads(v) for k, v in printed.items()}))
    with tarfile.open(HERE / archive, "w:xz") as tar:
        for name in ("workspace", "results.json", "printed.json", *files):
            tar.add(name, filter=lambda member: None if member.name.endswith(".lock") else member)


(folder := Path(sys.argv[2])).mkdir()
os.chdir(folder)
os.environ["GARBENCH_WORKSPACE"] = "workspace"
{"first": first, "second": second}[sys.argv[1]]()

"""How stored.tar.xz was made. It runs on the first release alone: `python make.py NEW_FOLDER`."""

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


(folder := Path(sys.argv[1])).mkdir()
os.chdir(folder)
os.environ["GARBENCH_WORKSPACE"] = "workspace"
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
printed = {"script": script, "unbroken": unbroken, "board": garbench("leaderboard --format json")}
Path("printed.json").write_text(json.dumps({k: json.loads(v) for k, v in printed.items()}))
with tarfile.open(HERE / "stored.tar.xz", "w:xz") as tar:
    for name in ("workspace", "samples", "results.json", "rankers.safetensors", "printed.json"):
        tar.add(name, filter=lambda member: None if member.name.endswith(".lock") else member)

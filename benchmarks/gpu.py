"""Everything to try first on a GPU, within ten minutes: python benchmarks/gpu.py RESULTS.json

It needs the `dev` extra and the shoes in GARBENCH_DATA, and no network. The file is written after
each stage, and a stage that fails or runs out of time does not stop the next.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from garbench import InputError
from garbench.training.devices import find_device

ROOT = Path(__file__).resolve().parents[1]


def stages(device, steps, scratch):
    """By name: the seconds that it may take, and its module and arguments."""
    # The base and its rankers ship. Small rankers and an untrained encoder stand in for downloads.
    shoes = "--dataset utzap --attr open --encoder random-conv --format json"
    run = ["garbench", "run", *shoes.split(), "--device", device]
    run += ["--workspace", str(scratch / "workspace")]
    row = [*run, "--base", "latent-flow", "--methods", "rwr"]
    paper = "--methods garnet --preset paper --samples 2000"
    paper += f" --proxy cnn --judge panel --set judge.steps=300 --steps {steps}"
    benchmark = ["benchmarks/speed/test_step.py", f"--benchmark-json={scratch / 'speed.json'}"]
    return {
        "doctor": (50, ["garbench", "doctor", "--device", device]),
        "tests": (140, ["pytest", "-q", "-m", "cuda"]),
        "speed": (110, ["pytest", "-q", *benchmark]),
        "base": (70, row),
        "drift": (70, [*row, "--drift", "2"]),
        "paper": (150, [*run, *paper.split()]),
    }


def attempt(seconds, arguments):
    started, offline = time.perf_counter(), os.environ | {"HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", *arguments]
    try:
        ended = subprocess.run(command, capture_output=True, timeout=seconds, cwd=ROOT, env=offline)
        status, out, err = ended.returncode, ended.stdout, ended.stderr
    except subprocess.TimeoutExpired as late:
        status, out, err = "out of time", late.stdout or b"", late.stderr or b""
    return {
        "command": " ".join(arguments),
        "status": status,
        "seconds": round(time.perf_counter() - started, 1),
        "output": out.decode(errors="replace"),
        "errors": err.decode(errors="replace")[-4000:],
    }


def main(file, device, steps):
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, stage in stages(device, steps, Path(folder)).items():
            results[name] = result = attempt(*stage)
            timings = Path(folder, "speed.json")  # with the cases that ran, even if one failed
            if name == "speed" and timings.exists() and timings.stat().st_size:
                measured = json.loads(timings.read_bytes())["benchmarks"]
                result["figures"] = {each["name"]: each["extra_info"] for each in measured}
            if "--format json" in result["command"] and not result["status"]:
                result["figures"] = json.loads(result.pop("output"))
            file.write_bytes(json.dumps(results, indent=2).encode())
            print(f"{name}: {result['status'] or 'passed'}, in {result['seconds']} s", flush=True)
    return any(result["status"] for result in results.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--device", default="cuda", help="cpu rehearses the script.")
    parser.add_argument("--steps", type=int, default=3000, help="Of the paper preset.")
    arguments = parser.parse_args()
    try:
        find_device(arguments.device)
    except InputError as error:
        sys.exit(str(error))
    sys.exit(main(arguments.file, arguments.device, arguments.steps))

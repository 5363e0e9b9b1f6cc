"""How much faster `--jobs 2` runs four equal jobs than one single-threaded worker does.

    python benchmarks/pool_speed.py [--steps N]

It times whole commands, each in an empty workspace. Run it on an idle machine with two cores or
more. It exits with 1 if the numbers differ or the speed-up is below the target.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time

TARGET = 1.7


def timed(jobs: int, steps: int) -> tuple[float, object]:
    """The command's wall time, and the metrics that it printed."""
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    environment.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as workspace:
        flags = f"--preset smoke --methods garnet --seeds 0,1,2,3 --steps {steps} --jobs {jobs}"
        flags += " --device cpu --threads 1 --format json"
        command = [
            sys.executable,
            "-m",
            "garbench",
            "run",
            *flags.split(),
            "--workspace",
            workspace,
        ]
        started = time.perf_counter()
        printed = subprocess.check_output(command, env=environment)
        return time.perf_counter() - started, [row["metrics"] for row in json.loads(printed)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--steps", type=int, default=1200, help="of each job")
    steps = parser.parse_args().steps
    (serial, expected), (pooled, found) = timed(1, steps), timed(2, steps)
    print(
        f"Four jobs of {steps} steps: {serial:.1f} s with --jobs 1, {pooled:.1f} s with --jobs 2."
    )
    print(f"Speed-up {serial / pooled:.2f} (target {TARGET}). Same numbers: {found == expected}.")
    return int(found != expected or serial / pooled < TARGET)


if __name__ == "__main__":
    sys.exit(main())

"""Times what users wait for, on an idle machine: python benchmarks/command_times.py [NAME ...]"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

SHOES = "run --methods garnet,fbgan --dataset utzap --attr open"
# By name: the command that fills the workspace first, and the one that is timed.
CASES = {
    "smoke": (None, "run --preset smoke"),
    "bare": (None, "run"),
    "bare-again": ("run", "run"),
    "shoes": (None, SHOES),
    "shoes-again": (SHOES, SHOES),
    "leaderboard": ("import", "leaderboard"),
    "doctor": (None, "doctor"),
}
REPORTS = Path(__file__).resolve().parents[1] / "reports/results"


def timed(command, workspace):
    """Seconds, and the peak memory of all its processes in GB, with shared pages counted once."""
    files = sorted(REPORTS.glob("*.json")) if command == "import" else []
    arguments = [sys.executable, "-m", "garbench", *command.split(), *files]
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen([*arguments, "--workspace", workspace], stdout=log, stderr=log)
        while True:
            with suppress(psutil.TimeoutExpired):
                if process.wait(1):
                    log.seek(0)
                    raise subprocess.SubprocessError(log.read().decode())
                return time.perf_counter() - started, peak / 1e9
            with suppress(psutil.Error):
                sizes = [each.memory_full_info() for each in (process, *process.children(True))]
                peak = max(peak, sum(getattr(size, "pss", size.rss) for size in sizes))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        workspace, last = Path(folder, "workspace"), None
        for name in sys.argv[1:] or CASES:
            before, command = CASES[name]
            if before != last or not before:
                shutil.rmtree(workspace, ignore_errors=True)
                if before:
                    timed(before, workspace)
            print("{}: {:.1f} s, {:.2f} GB".format(name, *timed(command, workspace)), flush=True)
            last = command

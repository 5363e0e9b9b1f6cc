"""Times what users wait for. Run it on an idle machine.

python benchmarks/command_times.py [--against SOURCE_TREE] [CASE ...]
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from itertools import cycle
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
SHOES = "run --methods garnet,fbgan --dataset utzap --attr open"
ROW = "run --base latent-flow --methods rwr --dataset utzap --attr open"
BENCHMARK = "run --benchmark 100-votes --methods rwr"
OWN = "--base latent-flow:utzap --methods gp-tilt --preferences human --drift 2"
# Each case's commands, by name. They follow each other in one new workspace.
COMMANDS = {
    "rows": {"first row": ROW, "further row": f"{ROW} --seeds 1"},
    "shoes": {"shoes": SHOES, "shoes again": SHOES},
    "bare": {"bare": "run", "bare again": "run"},
    "smoke": {"smoke": "run --preset smoke"},
    "leaderboard": {"import": "import", "leaderboard": "leaderboard"},
    "report": {"published report": "report --out {workspace}/report"},
    "doctor": {"doctor": "doctor"},
}
ON_ONE_CORE = {"rows"}  # so two trees can take these side by side


def environment(tree, threads=None):
    """Whatever this shell says of threads, a command has every core unless `threads` is given."""
    own = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
    own["PYTHONPATH"] = os.pathsep.join([str(tree), str(tree / "plugins")])
    return own | ({"OMP_NUM_THREADS": str(threads)} if threads else {})


def timed(command, workspace, tree, threads):
    """Seconds, and the peak memory of all its processes in GB, with shared pages counted once."""
    files = sorted(tree.glob("reports/results/*.json")) if command == "import" else []
    words = [word.format(workspace=workspace) for word in command.split()]
    arguments = [sys.executable, "-m", "garbench", *words, *files]
    arguments += ["--workspace", workspace]
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        env = environment(tree, threads)
        process = psutil.Popen(arguments, stdout=log, stderr=log, cwd=tree, env=env)
        while True:
            with suppress(psutil.TimeoutExpired):
                if process.wait(1):
                    log.seek(0)
                    raise subprocess.SubprocessError(log.read().decode())
                return time.perf_counter() - started, peak / 1e9
            with suppress(psutil.Error):
                sizes = [each.memory_full_info() for each in (process, *process.children(True))]
                peak = max(peak, sum(getattr(size, "pss", size.rss) for size in sizes))


def in_turn(commands, tree=ROOT, threads=None):
    with tempfile.TemporaryDirectory() as folder:
        return [timed(command, Path(folder), tree, threads) for command in commands]


def compare(case, trees):
    threads = 1 if case in ON_ONE_CORE else None
    with ThreadPoolExecutor(len(trees) if threads else 1) as pool:
        found = pool.map(partial(in_turn, COMMANDS[case].values(), threads=threads), trees)
    for name, (seconds, memory), *others in zip(COMMANDS[case], *found, strict=True):
        line = f"{name}: {seconds:.1f} s, {memory:.2f} GB"
        for theirs, their_memory in others:
            line += f"; {seconds / theirs:.2f} of {theirs:.1f} s"
            line += f", {memory / their_memory:.2f} of {their_memory:.2f} GB"
        print(line, flush=True)


def busy():
    """The default run, alone and then beside one and two processes that never rest."""
    [(idle, _)] = in_turn(["run"])
    print(f"idle: {idle:.1f} s", flush=True)
    with ExitStack() as others:
        for count in (1, 2):
            other = others.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            others.callback(other.kill)
            [(seconds, _)] = in_turn(["run"])
            print(f"beside {count} busy: {seconds:.1f} s, {seconds / idle:.2f} times", flush=True)


def report_rows():
    """A report of 24 rows and one of 240, which are published ones under other names."""
    from garbench.runs.published import published_results
    from garbench.runs.results_file import export_text

    shoes = [r for r in published_results() if r.board.attr == "open" and r.board.votes]
    real, times = [result for result in shoes if result.kind == "reference"], []
    methods = sorted({result.method for result in shoes} - {result.method for result in real})
    for count in (24, 240):
        rows = [
            result.model_copy(update={"method": f"{method}-{n}", "key": f"{n:04x}{result.key[4:]}"})
            for n, method in zip(range(count), cycle(methods))
            for result in shoes
            if result.method == method
        ]
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "rows.json")).write_text(export_text(rows + real, "generated"))
            times += in_turn([f"report {file} --no-published --out {{workspace}}/report"])[0][:1]
        print(f"{count} rows: {times[-1]:.1f} s, {times[-1] / times[0]:.1f} times", flush=True)


def said(command, workspace):
    arguments = [sys.executable, "-m", "garbench", *command.split(), "--workspace", workspace]
    ended = subprocess.run(arguments, capture_output=True, text=True, env=environment(ROOT))
    ended.check_returncode()
    return ended


def foretold(name, commands, workspace=None):
    """Runs them beside the first one's --dry-run. Returns their seconds, and those of CPU."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = workspace or Path(folder)
        estimate = said(f"{commands[0]} --dry-run", workspace).stderr
        number, unit = re.search(r"roughly ([\d.]+) (\w+)", estimate).groups()
        before, told = os.times(), float(number) * {"s": 1, "min": 60, "h": 3600}[unit]
        times = [timed(command, workspace, ROOT, None)[0] for command in commands]
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    line = f"{name}: {sum(times):.1f} s, {cpu:.1f} s of CPU"
    print(f"{line}; --dry-run said {told:.0f} s, {told / times[0]:.2f} of the run", flush=True)
    return sum(times), cpu


def benchmark(keep=None):
    """All 36 runs of rwr, beside the time that they spend in training."""
    with tempfile.TemporaryDirectory() as folder:
        seconds, cpu = foretold("benchmark", [BENCHMARK], workspace := keep or Path(folder))
        rows = json.loads(said(f"{BENCHMARK} --format json", workspace).stdout)
    training = rows[0]["seconds"] * len(rows[0]["runs"])
    print(f"{training:.1f} s of training: {seconds / training:.2f} and {cpu / training:.2f} times")


def photos():
    """From 300 photos and 100 votes to pictures, by the commands of docs/own-data.md."""
    from few_votes import shoes, write_sample

    with tempfile.TemporaryDirectory() as folder:
        write_sample(shoes(Path(folder, "cache")), "open", 100, Path(folder))
        run = f"run --dataset {folder}/photos --comparisons {folder}/votes.csv {OWN}"
        foretold("photos", [run, "sample gp-tilt --out {workspace}/samples"])


def step():
    """The training step against the authors', as in `tox -e speed`."""
    test = ["benchmarks/speed/test_step.py", "--verbose", "--capture=no", "--benchmark-quiet"]
    subprocess.run([sys.executable, "-m", "pytest", *test], cwd=ROOT, env=environment(ROOT))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="Another version's source, for ratios.")
    parser.add_argument("--keep", type=Path, help="A new workspace, for the benchmark's runs.")
    others = {"report-rows": report_rows, "photos": photos, "busy": busy, "step": step}
    others["shoes-foretold"] = partial(foretold, "shoes", [SHOES])
    others["benchmark"] = lambda: benchmark(given.keep)
    parser.add_argument("cases", nargs="*", help=f"Of {', '.join([*COMMANDS, *others])}.")
    given = parser.parse_args()
    trees = [ROOT, given.against.resolve()] if given.against else [ROOT]
    if not (trees[-1] / "garbench").is_dir():  # or the installed one would stand in for it
        parser.error(f"{trees[-1]} holds no garbench.")
    cases = {case: partial(compare, case, trees) for case in COMMANDS} | others
    if unknown := set(given.cases) - set(cases):
        parser.error(f"there is no case {min(unknown)}.")
    for case in given.cases or cases:
        cases[case]()

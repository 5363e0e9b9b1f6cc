"""Finds the finished run that a user means."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from garbench.core.errors import InputError, unknown
from garbench.planning.choice import spelled
from garbench.runs.history import recorded_results
from garbench.storage import formats
from garbench.storage.files import read_facts, read_record, write_record
from garbench.storage.results import Aim, Result
from garbench.storage.workspace import WEIGHTS, Workspace
from garbench.tracking.connection import connect
from garbench.tracking.runs import JOB

MOST_LISTED = 20
SCALE = "scale.json"  # in a job's folder
_IMPORTED = "Imported runs have no weights, and nor have those that `garbench gc` removed."


class FinishedRun(NamedTuple):
    key: str
    facts: dict[str, Any]
    """Those stored with its weights."""
    finished: datetime

    @property
    def method(self) -> dict[str, Any]:
        """Its name, options and code."""
        identity: dict[str, Any] = self.facts["method"]
        return identity


def find_run(workspace: Workspace, wanted: str, code: str | None = None) -> FinishedRun:
    """By method name, job key, prefix of a key, or MLflow run id. Runs of `code` go first."""
    if re.fullmatch(r"[0-9a-f]{32}", wanted):
        wanted = _key_in_mlflow(workspace, wanted)
    runs = _finished(workspace)
    # Tuning trials, whose seeds are negative, are found only by their keys.
    found = [run for run in runs if run.method["name"] == wanted and run.facts["seed"] >= 0]
    found = found or [run for run in runs if wanted and run.key.startswith(wanted)]
    found = [run for run in found if run.method["code"] == code] or found
    if len(found) == 1:
        return found[0]
    if found:
        listing = _listing(workspace, found)
        raise InputError(f"{wanted!r} fits {len(found)} runs. Name one by its key:\n{listing}")
    if re.fullmatch(r"[0-9a-f]{16}", wanted) and workspace.job(wanted).is_dir():
        raise InputError(
            f"The run {wanted} has no valid weights. If it was interrupted or damaged, repeat its "
            "`garbench run`. Reference rows and external samples never have any."
        )
    if not runs:
        raise InputError(f"No run has finished in {workspace.root}. {_IMPORTED}")
    problem = unknown("run", wanted, {run.method["name"] for run in runs})
    raise InputError(f"{problem} {_IMPORTED} By key:\n{_listing(workspace, runs)}")


def note_scale(workspace: Workspace, result: Result) -> None:
    """So that its run is loaded as it was last measured."""
    if result.scale != 1 and result.aim:
        write_record(workspace.job(result.key) / SCALE, formats.MEASUREMENT, result.aim)
    elif not result.error:
        (workspace.job(result.key) / SCALE).unlink(missing_ok=True)


def noted_scale(workspace: Workspace, key: str) -> float:
    path = workspace.job(key) / SCALE
    return (path.exists() and read_record(path, formats.MEASUREMENT, Aim).scale) or 1


def _finished(workspace: Workspace) -> list[FinishedRun]:
    """Newest first."""
    runs = []
    for path in workspace.root.glob(f"jobs/*/{WEIGHTS}"):
        with formats.passing_over():
            if "method" in (facts := read_facts(path, formats.WEIGHTS)):
                finished = datetime.fromtimestamp(path.stat().st_mtime)
                runs.append(FinishedRun(path.parent.name, facts, finished))
    return sorted(runs, key=lambda run: run.finished, reverse=True)


def _key_in_mlflow(workspace: Workspace, run_id: str) -> str:
    try:
        return str(connect(workspace).get_run(run_id).data.tags[JOB])
    except Exception as error:
        raise InputError(f"MLflow has no method's run with the id {run_id}.") from error


def _listing(workspace: Workspace, runs: Sequence[FinishedRun]) -> str:
    """A line each, with the options that tell a method's runs apart."""
    lines, boards = [], {result.key: result.board for result in recorded_results(workspace)}
    for run in runs[:MOST_LISTED]:
        name, board = run.method["name"], boards.get(run.key)
        others = [other.method["options"] for other in runs if other.method["name"] == name]
        own = {k: v for k, v in run.method["options"].items() if any(o.get(k) != v for o in others)}
        label = f"{name} {spelled(own)}".strip() + f" seed {run.facts['seed']}"
        terms = f"{board.attr}, {board.steps:,} steps, " if board else ""
        lines.append(f"  {run.key}  {label} ({terms}{run.finished:%Y-%m-%d %H:%M})")
    if len(runs) > MOST_LISTED:
        lines.append(f"  and {len(runs) - MOST_LISTED} older. See `runs` in a board's JSON.")
    return "\n".join(lines)

"""garbench's records in MLflow: an experiment for each board, a run for each method and seed.

Every write first looks at what is there, under a lock, so repeating one doubles nothing.
"""

import json
import re
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mlflow.entities import Experiment, Metric, Param, Run, RunTag

from garbench.errors import warn
from garbench.evaluation.grids import GRID
from garbench.execution.worker import TRACEBACK
from garbench.results import Board, Point, Result
from garbench.storage.digest import digest
from garbench.storage.files import FORMAT, DamagedFileError, lock_for, read_json
from garbench.storage.workspace import Workspace
from garbench.tracking.connection import artifact_location, connect, database
from garbench.training.checkpoints import WEIGHTS

RESULT = "result.json"
BOARD_TAG, KEY_TAG, KIND_TAG = "garbench.board", "garbench.key", "garbench.kind"
_STEP_TAG, _RECORDED_TAG = "garbench.logged_step", "garbench.recorded"
_ROW_KINDS = ("method", "reference", "external")


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.client = connect(workspace)
        self.lock = lock_for(database(workspace))

    def log_curves(self, blank: Result, history: Sequence[Point]) -> None:
        with self.lock:
            run = self._run_of(blank)
            if run.info.status in ("FAILED", "KILLED"):
                self.client.update_run(run.info.run_id, "RUNNING")
            self._log_history(run, history)

    def record(self, result: Result, keep_other_metrics: bool = True) -> None:
        """Log a job's outcome, with its weights and pictures."""
        with self.lock:
            run = self._run_of(result)
            run_id, content = run.info.run_id, result.model_dump(mode="json")
            stamp = digest(content)
            if run.data.tags.get(_RECORDED_TAG) == stamp and run.info.status != "RUNNING":
                if self._read(run) is not None:
                    return
            elif keep_other_metrics and (earlier := self._read(run)):
                kept = earlier.measurements if not (result.error or earlier.error) else {}
                merged = {"measurements": kept | result.measurements}
                content = result.model_copy(update=merged).model_dump(mode="json")
            self._log_history(run, result.history)
            values = result.values | ({"seconds": result.seconds} if result.seconds else {})
            now, last = _now(), result.board.steps
            self.client.log_batch(
                run_id,
                metrics=[
                    Metric(key, value, now, last)
                    for name, value in values.items()
                    if run.data.metrics.get(key := safe_key(name)) != value
                ],
                tags=_tags(
                    {f"provenance.{name}": value for name, value in result.provenance.items()}
                    | {"flags": ",".join(result.flags), "error": "; ".join(result.problems)}
                ),
            )
            self._log_files(run_id, result)
            self.client.log_text(run_id, json.dumps({"format": FORMAT, **content}), RESULT)
            self.client.set_terminated(run_id, "FAILED" if result.problems else "FINISHED")
            self.client.set_tag(run_id, _RECORDED_TAG, stamp)

    def mark_interrupted(self, blank: Result) -> None:
        with self.lock:
            run = self._find(self.experiment(blank.board), _run_key(blank))
            if run and run.info.status == "RUNNING":
                self.client.set_terminated(run.info.run_id, "KILLED")

    def log_board(self, board: Board, files: Mapping[str, str]) -> None:
        """Keep the rendered leaderboard in a run of its own."""
        with self.lock:
            run = self.open_run(board, "leaderboard", "leaderboard", {KIND_TAG: "leaderboard"})
            if run.data.tags.get(_RECORDED_TAG) != (stamp := digest(files)):
                for name, text in files.items():
                    self.client.log_text(run.info.run_id, text, name)
                self.client.set_terminated(run.info.run_id)
                self.client.set_tag(run.info.run_id, _RECORDED_TAG, stamp)

    def log_figures(self, board: Board, figures: Mapping[str, bytes]) -> None:
        """Put a report's figures beside the rendered leaderboard."""
        with self.lock, tempfile.TemporaryDirectory() as folder:
            run = self.open_run(board, "leaderboard", "leaderboard", {KIND_TAG: "leaderboard"})
            for name, content in figures.items():
                Path(folder, name).write_bytes(content)
            self.client.log_artifacts(run.info.run_id, folder, "figures")
            self.client.set_terminated(run.info.run_id)

    def results(self, board_key: str | None = None) -> list[Result]:
        """Every recorded result, of one board or of all, in the order they were recorded."""
        experiments = [e.experiment_id for e in self.experiments(board_key)]
        runs = [run for kind in _ROW_KINDS for run in self._search(experiments, KIND_TAG, kind)]
        results = []
        for run in sorted(runs, key=lambda run: run.info.end_time or 0):
            if result := self._read(run):
                results.append(result)
            elif _RECORDED_TAG in run.data.tags:
                warn(f"The record of {run.info.run_name} is missing. Rerun it to restore it.")
        return results

    def experiments(self, board_key: str | None = None) -> list[Experiment]:
        """Newest first."""
        wanted = f"= '{_plain(board_key)}'" if board_key else "LIKE '%'"
        found: list[Experiment] = []
        token = None
        while True:
            page = self.client.search_experiments(
                filter_string=f"tags.`{BOARD_TAG}` {wanted}",
                order_by=["creation_time DESC"],
                page_token=token,
            )
            found += page
            if not (token := page.token):
                return found

    def experiment(self, board: Board) -> str:
        with self.lock:
            if found := self.experiments(board.key):
                return str(found[0].experiment_id)
            name = f"{board.title[:200]} · {board.key[:8]}"
            if deleted := self.client.get_experiment_by_name(name):  # it keeps its name taken
                self.client.restore_experiment(deleted.experiment_id)
                return str(deleted.experiment_id)
            tags = {
                BOARD_TAG: board.key,
                "garbench.format": str(FORMAT),
                "mlflow.experimentKind": "custom_model_development",
            }
            location = artifact_location(self.workspace, board.key)
            return self.client.create_experiment(name, location, tags)

    def open_run(
        self,
        board: Board,
        key: str,
        name: str,
        tags: Mapping[str, Any],
        params: Mapping[str, Any] | None = None,
    ) -> Run:
        """The board's run with this key, created if there is none."""
        with self.lock:
            experiment = self.experiment(board)
            run = self._find(experiment, key)
            if run is None:
                run = self.client.create_run(experiment, tags={KEY_TAG: key, **tags}, run_name=name)
            if params and not run.data.params:
                logged = [Param(safe_key(k), _text(v)[:6000]) for k, v in params.items()]
                self.client.log_batch(run.info.run_id, params=logged)
            return run

    def _run_of(self, result: Result) -> Run:
        tags = {KIND_TAG: result.kind, "garbench.job": result.key}
        return self.open_run(
            result.board, _run_key(result), result.label[:250], tags, _params(result)
        )

    def _find(self, experiment: str, key: str) -> Run | None:
        return next(self._search([experiment], KEY_TAG, key), None)

    def _search(self, experiments: list[str], tag: str, value: str) -> Iterator[Run]:
        token = None
        while experiments:
            query = f"tags.`{tag}` = '{_plain(value)}'"
            page = self.client.search_runs(experiments, query, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def _log_history(self, run: Run, history: Sequence[Point]) -> None:
        logged = int(run.data.tags.get(_STEP_TAG, -1))
        if new := [point for point in history if point.step > logged]:
            # The timestamp is the run's own, so that MLflow drops a point that is sent twice.
            points = [Metric(safe_key(p.name), p.value, run.info.start_time, p.step) for p in new]
            self.client.log_batch(run.info.run_id, metrics=points)
            self.client.set_tag(run.info.run_id, _STEP_TAG, new[-1].step)

    def _log_files(self, run_id: str, result: Result) -> None:
        folder = self.workspace.job(result.key)
        names = [TRACEBACK] if result.error else [WEIGHTS, GRID]
        for path in (folder / name for name in names):
            if path.exists():
                self.client.log_artifact(run_id, str(path))
        for path in sorted(folder.glob("samples-*.png")):
            self.client.log_artifact(run_id, str(path), "during-training")

    def _read(self, run: Run) -> Result | None:
        if _RECORDED_TAG not in run.data.tags:
            return None
        if RESULT not in [file.path for file in self.client.list_artifacts(run.info.run_id)]:
            return None
        with tempfile.TemporaryDirectory() as folder:
            path = self.client.download_artifacts(run.info.run_id, RESULT, folder)
            try:
                return Result(**read_json(Path(path)))
            except DamagedFileError:
                return None


def safe_key(name: str) -> str:
    """A name that MLflow accepts; one that had to change gets a hash, to stay distinct."""
    safe = re.sub(r"[^\w\-./ ]", "_", name)
    safe = "/".join(part.strip(".") or "_" for part in safe.split("/"))[:230]
    return name if safe == name else f"{safe}-{digest(name)[:6]}"


def _run_key(result: Result) -> str:
    return digest(result.key, result.trials)


def _params(result: Result) -> dict[str, Any]:
    board = result.board
    settings = (
        "dataset",
        "attr",
        "conditional",
        "preset",
        "precision",
        "steps",
        "batch_size",
        "ema",
    )
    return {
        **{
            k: getattr(result, k)
            for k in ("method", "seed", "trials", "samples", "package", "code")
        },
        **{f"method.{k}": v for k, v in result.options.items()},
        **{k: getattr(board, k) for k in (*settings, "target_shares", "reference")},
        **{f"{role}.{k}": v for role, options in board.options.items() for k, v in options.items()},
        **{f"data.{k}": v for k, v in board.facts.items()},
        **{f"{role}.weights_hash": report.weights for role, report in board.rankers.items()},
        **{f"{role}.accuracy": report.accuracy for role, report in board.rankers.items()},
    }


def _tags(values: Mapping[str, Any]) -> list[RunTag]:
    return [RunTag(safe_key(name), _text(value)[:5000]) for name, value in values.items()]


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _plain(value: str) -> str:
    """Only garbench's own keys go into a query, never a user's text."""
    if not re.fullmatch(r"[\w-]+", value):
        raise ValueError(f"not a key: {value!r}")
    return value


def _now() -> int:
    return int(time.time() * 1000)

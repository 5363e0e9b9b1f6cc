"""A board in MLflow: a run for each row with its seeds under it, and one for the board's page.

All of it is made from the results, so it is made again if it is deleted.

The UI nests runs only while it sorts them by their start. So these start in the order of their
ranks, within the minute before their experiment was created.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from garbench.core.digest import digest
from garbench.storage.results import Board, Point, Result
from garbench.tracking.mlflow_log import (
    KEY_TAG,
    KIND_TAG,
    NOTE_TAG,
    PARENT_TAG,
    STAMP_TAG,
    MlflowLog,
)
from garbench.tracking.views import VIEW_TAG

if TYPE_CHECKING:
    from mlflow.entities import Run

PAGE = "leaderboard"  # the key, the kind and the name of the page's run
PAGE_FILE = "board.html"
SPAN = 60_000  # milliseconds


@dataclass(frozen=True)
class RowRun:
    name: str
    results: Sequence[Result]
    published: bool
    values: Mapping[str, float]
    curves: Sequence[Point]
    params: Mapping[str, Any]
    tags: Mapping[str, str]

    @property
    def key(self) -> str:
        """MLflow can neither drop a value nor redraw a curve, so either takes a new run."""
        seeds = [result.subject for result in self.results]
        return digest(seeds, self.published, self.curves, sorted(self.values))


class BoardRuns:
    def __init__(self, mlflow: MlflowLog, board: Board) -> None:
        self.mlflow, self.board = mlflow, board
        with mlflow.lock:
            self.experiment = mlflow.experiment(board)
        self.end = self.experiment.creation_time or SPAN

    def log_rows(self, rows: Sequence[RowRun]) -> None:
        with self.mlflow.lock:
            runs = {run.data.tags.get(KEY_TAG): run for run in self.mlflow.runs_in(self.experiment)}
            had = [runs[row.key].info.start_time if row.key in runs else None for row in rows]
            starts = ascending(had, self.end - SPAN, self.end)
            kept = {row.key for row, old, new in zip(rows, had, starts, strict=True) if old == new}
            for key, run in list(runs.items()):
                if run.data.tags.get(KIND_TAG) == "row" and key not in kept:
                    self.mlflow.client.delete_run(runs.pop(key).info.run_id)
            for row, start in zip(rows, starts, strict=True):
                self._log_row(row, start, runs)

    def log_page(
        self,
        tables: Mapping[str, bytes],
        draw: Callable[[], Mapping[str, bytes]],
        note: Callable[[str], str],
        about: Callable[[str], str],
        view: str,
    ) -> None:
        """`draw` gives the page, and is called only if the tables changed.

        `note` describes the run and `about` the experiment, each given the page's address.
        """
        mlflow = self.mlflow
        with mlflow.lock:
            run, stamp = (
                self._page_run(),
                digest({k: v.hex() for k, v in tables.items()}, PAGE_FILE, mlflow.images),
            )
            address = f"#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}"
            address += f"/artifacts/{PAGE_FILE}"
            if run.data.tags.get(STAMP_TAG) != stamp or mlflow.lacks(run, tables):
                mlflow.finish(run, stamp, {**tables, **draw()}, tags={NOTE_TAG: note(address)})
            mlflow.log_dataset(run, self.board)
            mlflow.describe(self.experiment, about(address), {VIEW_TAG: view})

    def log_files(self, files: Mapping[str, bytes]) -> None:
        with self.mlflow.lock:
            self.mlflow.log_files(run := self._page_run(), files)
            if run.info.status == "RUNNING":
                self.mlflow.client.set_terminated(run.info.run_id)

    def _page_run(self) -> "Run":
        return self.mlflow.open_run(self.board, PAGE, PAGE, {KIND_TAG: PAGE}, start=self.end - SPAN)

    def _log_row(self, row: RowRun, start: int, runs: "Mapping[Any, Run]") -> None:
        mlflow = self.mlflow
        if (run := runs.get(row.key)) is None or STAMP_TAG not in run.data.tags:
            run = mlflow.open_run(
                self.board, row.key, row.name, {KIND_TAG: "row"}, row.params, start
            )
            mlflow.log_curves(run, row.curves)
            mlflow.log_dataset(run, self.board)
            mlflow.finish(run, row.key, {})
        mlflow.annotate(run, row.name, row.values, row.tags)
        for result in () if row.published else row.results:
            if seed := runs.get(result.subject[1]):
                name = row.name if result.seed is None else f"{row.name} seed {result.seed}"
                first = result.model_copy(update={"trials": 0}).label
                mlflow.annotate(seed, name, {}, {PARENT_TAG: run.info.run_id}, first)


def ascending(had: Sequence[int | None], low: int, high: int) -> list[int]:
    """Times between the two that rise. It keeps those that it can, since a start cannot change."""
    times: list[int] = []
    last, waiting = low, 0
    for time in (*had, high):
        if time is None or time - last <= waiting:
            waiting += 1
            continue
        times += [last + (time - last) * n // (waiting + 1) for n in range(1, waiting + 2)]
        last, waiting = time, 0
    return ascending([None] * len(had), low, high) if waiting and any(had) else times[:-1]

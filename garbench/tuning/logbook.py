"""A study in MLflow: one run, with a run nested under it for each trial.

The workspace holds the study itself, so whatever MLflow missed is written by the next command.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from mlflow.entities import Metric, Run, RunTag

from garbench.evaluation.grids import GRID
from garbench.execution.worker import TRACEBACK
from garbench.results import Board, Point
from garbench.storage.digest import digest
from garbench.tracking.store import KIND_TAG, Store, safe_key
from garbench.tuning.study import Study, Trial

_STEP_TAG, _RECORDED_TAG = "garbench.logged_step", "garbench.recorded"


class _TuningBoard(Board):
    """Names the experiment, so that nobody takes the validator's numbers for the judge's."""

    @property
    def title(self) -> str:
        return f"Tuning · {super().title}"


class Logbook:
    """Every write may be repeated."""

    def __init__(self, store: Store, board: Board, study: Study) -> None:
        self.store, self.client, self.study = store, store.client, study
        self.board = _TuningBoard(**dict(board))

    def log_trial(self, trial: Trial, history: Sequence[Point] = ()) -> None:
        with self.store.lock:
            run = self._run_of(trial)
            run_id, tags = run.info.run_id, run.data.tags
            if new := [point for point in history if point.step > int(tags.get(_STEP_TAG, -1))]:
                self._log(run, new, {_STEP_TAG: str(new[-1].step)})
            if trial.state == "running":
                if run.info.status == "KILLED":
                    self.client.update_run(run_id, "RUNNING")
                return
            if tags.get(_RECORDED_TAG) == (stamp := digest(trial)):
                return
            values = trial.values | ({"seconds": trial.seconds} if trial.seconds else {})
            outcome = {"state": trial.state, "flags": ",".join(trial.flags), "error": trial.error}
            final = [Point(name, self.study.steps, value) for name, value in values.items()]
            self._log(run, final, outcome | {"garbench.job": trial.job})
            file = self.store.workspace.job(trial.job) / (TRACEBACK if trial.error else GRID)
            if file.exists():
                self.client.log_artifact(run_id, str(file))
            self.client.set_terminated(run_id, "FAILED" if trial.error else "FINISHED")
            self.client.set_tag(run_id, _RECORDED_TAG, stamp)

    def log_study(self, study: Study, files: Sequence[Path]) -> None:
        with self.store.lock:
            run, best = self._parent(), study.best
            run_id, stamp, count = run.info.run_id, digest(study.trials), len(study.finished)
            if run.data.tags.get(_RECORDED_TAG) != stamp:
                # At the number of trials, since MLflow shows a metric's value at its highest step.
                found = (
                    [Point(f"best/{k}", count, v) for k, v in best.values.items()] if best else []
                )
                tags = {
                    "best.trial": str(best.number) if best else "none is feasible",
                    "best.options": json.dumps(best.options) if best else None,
                }
                self._log(run, [Point("trials", count, count), *found], tags)
                for file in files:
                    self.client.log_artifact(run_id, str(file))
                self.client.set_tag(run_id, _RECORDED_TAG, stamp)
            self.client.set_terminated(run_id)

    def mark_interrupted(self, trial: Trial) -> None:
        with self.store.lock:
            for run in (self._run_of(trial), self._parent()):
                if run.info.status == "RUNNING":
                    self.client.set_terminated(run.info.run_id, "KILLED")

    def _parent(self) -> Run:
        study = self.study
        params = {
            "method": study.method,
            "objective": study.objective.summary,
            **{f"fixed.{name}": value for name, value in study.fixed.items()},
            **{f"floor.{name}": value for name, value in study.objective.floors.items()},
            **{f"search.{k}": v.model_dump(exclude_defaults=True) for k, v in study.space.items()},
        }
        return self.store.open_run(self.board, study.key, study.title, {KIND_TAG: "study"}, params)

    def _run_of(self, trial: Trial) -> Run:
        study = self.study
        return self.store.open_run(
            self.board,
            digest(study.key, trial.number, trial.options),
            f"{study.method} trial {trial.number}",
            {KIND_TAG: "trial", "mlflow.parentRunId": self._parent().info.run_id},
            {"method": study.method, "trial": trial.number, "seed": trial.seed}
            | {f"method.{k}": v for k, v in (study.defaults | trial.options).items()},
        )

    def _log(self, run: Run, points: Sequence[Point], tags: Mapping[str, str | None]) -> None:
        # The timestamp is the run's own, so that MLflow drops a point that is sent twice.
        self.client.log_batch(
            run.info.run_id,
            metrics=[
                Metric(safe_key(p.name), p.value, run.info.start_time, p.step) for p in points
            ],
            tags=[RunTag(name, (text or "")[:5000]) for name, text in tags.items()],
        )

"""A study in MLflow: one run, with a run nested under it for each trial.

The workspace holds the study itself, so whatever MLflow missed is written by the next command.
"""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from garbench.core.digest import digest
from garbench.reporting.boards.names import board_names
from garbench.storage.results import Board, Point
from garbench.storage.workspace import GRID, TRACEBACK
from garbench.tracking.mlflow_log import ALL, JOB_TAG, KEY_TAG, KIND_TAG, PARENT_TAG, MlflowLog
from garbench.tracking.views import VIEW_TAG, tuning_view
from garbench.tuning.study import Study, Trial
from garbench.tuning.study_file import STUDIES, studies

if TYPE_CHECKING:
    from mlflow.entities import Run


_ABOUT = (
    "A study for each method, with its trials under it. The validator gave these numbers, and the "
    "best of many trials is partly luck: report those of `garbench run --tuned`."
)


class _TuningBoard(Board):
    """Names the experiment, so that nobody takes the validator's numbers for the judge's."""

    @property
    def title(self) -> str:
        return f"Tuning · {super().title}"


class StudyLog:
    """Every write may be repeated."""

    def __init__(self, mlflow: MlflowLog, study: Study) -> None:
        assert study.board
        self.mlflow, self.study, self.board = mlflow, study, _TuningBoard(**dict(study.board))

    def log_trial(self, trial: Trial, history: Sequence[Point] = ()) -> None:
        with self.mlflow.lock:
            self.mlflow.log_curves(run := self._run_of(trial), history)
            if trial.state == "running":
                return self.mlflow.mark(run, running=True)
            values = trial.values | ({"seconds": trial.seconds} if trial.seconds else {})
            final = [Point(name, self.study.steps, value) for name, value in values.items()]
            tags = {"state": trial.state, "flags": ",".join(trial.flags), JOB_TAG: trial.job}
            file = self.mlflow.workspace.job(trial.job) / (TRACEBACK if trial.error else GRID)
            tags["error"] = trial.error or ""
            return self.mlflow.finish(run, digest(trial), {file.name: file}, final, tags)

    def log_study(self, study: Study) -> None:
        best, count = study.best, len(study.finished)
        values = {"trials": count} | {
            f"best/{k}": v for k, v in (best.values if best else {}).items()
        }
        # At the number of trials, since MLflow shows a metric's value at its highest step.
        final = [Point(name, count, value) for name, value in values.items()]
        tags = {
            "best.trial": best.number if best else "none is feasible",
            "best.options": json.dumps(best.options) if best else "",
        }
        files = {
            file.name: file for file in self.mlflow.workspace.path(STUDIES, study.key).glob("[!.]*")
        }
        with self.mlflow.lock:
            stamp = digest(study.trials, *[study.shared_floors] * bool(study.shared_floors))
            self.mlflow.finish(parent := self._parent(), stamp, files, final, tags)
            self.mlflow.log_dataset(parent, self.board)
            view = tuning_view([study.objective.metric, study.objective.quality])
            self.mlflow.describe(self.mlflow.experiment(self.board), _ABOUT, {VIEW_TAG: view})
        boards = (each.board for each in studies(self.mlflow.workspace) if each.board)
        names = board_names(boards).items()
        self.mlflow.name_experiments({key: f"Tuning · {name}" for key, name in names})

    def mark_interrupted(self, trial: Trial) -> None:
        with self.mlflow.lock:
            for run in (self._run_of(trial), self._parent()):
                self.mlflow.mark(run, running=False)

    def _parent(self) -> "Run":
        study = self.study
        params = {
            "method": study.method,
            "objective": study.objective.summary,
            **{f"fixed.{name}": value for name, value in study.fixed.items()},
            **{f"floor.{name}": value for name, value in study.objective.floors.items()},
            **{f"search.{k}": v.model_dump(exclude_defaults=True) for k, v in study.space.items()},
        }
        return self.mlflow.open_run(self.board, study.key, study.title, {KIND_TAG: "study"}, params)

    def _run_of(self, trial: Trial) -> "Run":
        study = self.study
        return self.mlflow.open_run(
            self.board,
            digest(study.key, trial.number, trial.options),
            f"{study.method} trial {trial.number}",
            {KIND_TAG: "trial", PARENT_TAG: self._parent().info.run_id},
            {"method": study.method, "trial": trial.number, "seed": trial.seed}
            | {f"method.{k}": v for k, v in (study.defaults | trial.options).items()},
        )


def restore_studies(mlflow: MlflowLog) -> None:
    """Log those that the workspace's database has never seen, as after it was rebuilt."""
    for study in studies(mlflow.workspace) if mlflow.local else ():
        if study.board and not mlflow.runs(KEY_TAG, study.key, study.board.key, ALL):
            log = StudyLog(mlflow, study)
            for trial in study.finished:
                log.log_trial(trial)
            log.log_study(study)

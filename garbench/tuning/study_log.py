"""A study in MLflow: one run, with a run nested under it for each trial."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from garbench.core.digest import digest
from garbench.planning.choice import spelled
from garbench.reporting.boards.names import board_names
from garbench.storage.results import Point
from garbench.storage.workspace import GRID, TRACEBACK, Workspace
from garbench.tracking.experiment import Experiment
from garbench.tracking.runs import JOB, PARENT, Run, Status
from garbench.tracking.views import address, tuning_view
from garbench.tracking.writer import Writer
from garbench.tuning.study import Study, Trial
from garbench.tuning.study_file import STUDIES, studies

TUNING = "Tuning · "  # so that nobody takes the validator's numbers for the judge's
_ABOUT = (
    "+ opens a study's trials. ★ marks the best, and † one that is passed over, whatever its "
    "score. The validator gave these numbers, and the best of many trials is partly luck: report "
    "those of `garbench run --tuned`."
)


def log_trial(
    mlflow: Writer, study: Study, trial: Trial, curves: Sequence[Point] = (), killed: bool = False
) -> None:
    def write() -> None:
        parent = _experiment(mlflow, study, only=study.key).put(_study_run(study, status))
        run = _trial_run(study, trial, parent, mlflow.workspace)
        run = replace(run, curves=curves, status=status if trial.state == "running" else run.status)
        _experiment(mlflow, study, only=run.key).put(run)

    status: Status = "KILLED" if killed else "RUNNING"
    # Under a subject of their own, so that nothing displaces curves that wait to be written.
    mlflow.post((study.key, trial.number, bool(curves)), write)


def log_study(mlflow: Writer, study: Study) -> None:
    """With all its finished trials, since MLflow may have missed some, and the best may be new."""
    if study.board:
        mlflow.post(study.key, partial(_write_study, mlflow, study))


def _write_study(mlflow: Writer, study: Study) -> None:
    experiment, best, count = _experiment(mlflow, study), study.best, len(study.finished)
    values = {f"best/{name}": value for name, value in (best.values if best else {}).items()}
    folder = mlflow.workspace.path(STUDIES, study.key)
    run = replace(
        _study_run(study, "FINISHED"),
        tags={
            "best": f"trial {best.number}" if best else "none is feasible",
            "options": spelled(best.options) if best else None,
            "best.options": best.options if best else None,
        },
        values=values | {"trials": count},
        step=count,
        board=study.board,
        files=lambda: {file.name: file for file in folder.glob("[!.]*")},
        stamp=(study.trials, study.shared_floors),
    )
    parent = experiment.put(run)
    for trial in study.finished:
        experiment.put(_trial_run(study, trial, parent, mlflow.workspace))
    view = tuning_view([study.objective.metric, study.objective.quality])
    names = board_names(each.board for each in studies(mlflow.workspace) if each.board)
    about = f"[Trials with all columns]({address(experiment.id)}) · {_ABOUT}"
    experiment.describe(TUNING + names[experiment.key], about, view)


def _experiment(mlflow: Writer, study: Study, only: str | None = None) -> Experiment:
    assert study.board
    return mlflow.experiment(study.board.key, TUNING + study.board.title, only)


def _study_run(study: Study, status: Status) -> Run:
    params = {
        "method": study.method,
        "objective": study.objective.summary,
        **{f"fixed.{name}": value for name, value in study.fixed.items()},
        **{f"floor.{name}": value for name, value in study.objective.floors.items()},
        **{f"search.{k}": v.model_dump(exclude_defaults=True) for k, v in study.space.items()},
    }
    return Run(study.key, "study", study.title, status, params)


def _trial_run(study: Study, trial: Trial, parent: str, workspace: Workspace) -> Run:
    run = Run(
        digest(study.key, trial.number, trial.options),
        "trial",
        f"{study.method} trial {trial.number}",
        "FAILED" if trial.error else "FINISHED",
        {"method": study.method, "trial": trial.number, "seed": trial.seed}
        | {f"method.{k}": v for k, v in (study.defaults | trial.options).items()},
        {PARENT: parent, "options": spelled(trial.options), "state": trial.state},
    )
    if trial.state == "running":
        return run
    file = workspace.job(trial.job) / (TRACEBACK if trial.error else GRID)
    tags = {"flags": ",".join(trial.flags), "error": trial.error, JOB: trial.job}
    best, faults = trial == study.best, [] if trial in study.feasible else study.faults(trial)
    score = trial.values.get(study.objective.metric)
    lead = "★ " * best + "† " * bool(faults) + ("" if score is None else f"{score:#.3g} ")
    tags |= {"label": run.name, "passed_over": ", ".join(faults) or None}
    return replace(
        run,
        name=lead + run.name,
        tags={**run.tags, **tags, "best": "★" if best else None},
        values=trial.values | ({"seconds": trial.seconds} if trial.seconds else {}),
        step=study.steps,
        files=lambda: {file.name: file},
        stamp=trial,
    )

"""Whole studies, with real jobs, Optuna and MLflow."""

import json
import os
import subprocess
import sys
import threading
import time

import pytest
from PIL import Image

from garbench.core.errors import InputError
from garbench.runs.history import recorded_results
from garbench.storage.workspace import Workspace
from garbench.tracking.experiment import Experiment
from garbench.tuning import search
from garbench.tuning.study_file import StudyFile, studies
from logged import client, experiments, folder, runs
from tuning.toys import HANG, Blend, Moody, Rigid

pytestmark = [pytest.mark.slow, pytest.mark.mlflow]


def weights(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("jobs/*/*.safetensors")}


def test_tuning_beats_the_defaults_which_are_trial_0(study):
    defaults = study.trials[0]
    assert defaults.options == {"top": 1.0, "count": None}
    assert [trial.state for trial in study.trials] == ["complete"] * 5
    assert [trial.seed for trial in study.trials] == [-1, -2, -3, -4, -5]
    # Other real images than the reference, which would be at exactly 0 and 1 from itself.
    assert 5 < study.real["fd"] < defaults.values["fd"] / 3
    assert 0.001 < abs(study.real["diversity"] - 1) < 0.3
    floors = {"fd": 1.25 * defaults.values["fd"], "diversity": 0.75 * study.real["diversity"]}
    assert study.floors == pytest.approx(floors)
    assert study.best.options["top"] < 0.3
    assert study.best.values["win_rate"] > defaults.values["win_rate"] + 0.15


def test_the_judge_is_never_fitted(tuned):
    assert len(list(tuned.glob("rankers/*.safetensors"))) == 2  # the proxy and the validator


def test_trials_are_nested_runs_that_reach_no_board(tuned_original):
    tuned, study = tuned_original
    assert recorded_results(Workspace.open(tuned)) == []
    assert list(experiments(tuned)) == ["Tuning · digits · small · smoke"]
    [parent], trials = runs(tuned, "study"), runs(tuned, "trial")
    assert {run.data.tags["mlflow.parentRunId"] for run in trials} == {parent.info.run_id}
    assert {run.info.status for run in [parent, *trials]} == {"FINISHED"}
    for run, trial in zip(trials, study.trials, strict=True):
        assert run.data.metrics["win_rate"] == trial.values["win_rate"]
        assert json.loads(run.data.params["method.top"]) == trial.options["top"]
    losses = client(tuned).get_metric_history(trials[1].info.run_id, "loss/updates")
    assert [point.step for point in losses] == [25, 50, 75, 100]
    assert parent.data.metrics["best/win_rate"] == study.best.values["win_rate"]
    assert json.loads(parent.data.tags["best.options"]) == study.best.options
    for name in ("history.png", "importance.png", "pareto.png"):
        with Image.open(folder(parent) / name) as plot:
            assert plot.convert("L").getextrema() == (0, 255)


def test_a_moved_study_goes_on_to_the_total_and_prunes(tune, tuned, study):
    before = weights(tuned)
    [resumed] = tune(tuned, Blend, trials=9).studies
    assert resumed.trials[:5] == study.trials
    assert before.items() <= weights(tuned).items()
    assert len(resumed.trials) == len(runs(tuned, "trial")) == 9
    pruned = [trial for trial in resumed.trials if trial.state == "pruned"]
    assert pruned
    for trial in pruned:
        assert trial.options["top"] > 0.3
        assert max(trial.curve) == 75
        assert not (tuned / "jobs" / trial.job / "weights.safetensors").exists()
    assert {run.info.status for run in runs(tuned, "trial")} == {"FINISHED"}
    assert search.as_optuna(resumed).best_value == resumed.best.values["win_rate"]


def test_two_commands_share_a_study_and_one_finishes_what_sigkill_left(tune, tuned, study):
    script = (
        "from garbench.tuning.tuner import *; from garbench.storage.workspace import Workspace\n"
        "from tuning.toys import TASK, Blend\n"
        f"with Runner(Workspace.open({str(tuned)!r})) as runner:\n"
        "    tune(runner, Spec.parse(methods=Blend, **TASK), Tuning(trials=7))"
    )
    environment = os.environ | {HANG: "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    other = subprocess.Popen([sys.executable, "-c", script], env=environment)
    study_file = StudyFile(tuned / "studies" / study.key)
    jobs, seen = set(tuned.glob("jobs/*/")), []

    def wait_until(condition):
        while other.poll() is None and not condition():
            time.sleep(0.1)

    def kill_once_only_its_trial_is_left():
        wait_until(lambda: len(study_file.read().finished) == 6)
        seen.extend(study_file.read().trials[5:])
        other.kill()

    try:
        wait_until(lambda: any(p.parent not in jobs for p in tuned.glob("jobs/*/checkpoint*")))
        assert other.poll() is None
        threading.Thread(target=kill_once_only_its_trial_is_left, daemon=True).start()
        [shared] = tune(tuned, Blend, trials=7, prune=False).studies
    finally:
        other.kill()
        other.wait()
    assert [trial.state for trial in seen] == ["running", "complete"]
    assert [trial.state for trial in shared.trials] == ["complete"] * 7
    assert shared.trials[5].options == seen[0].options != seen[1].options
    assert len(list(tuned.glob("jobs/*/"))) == 7
    assert [run.info.status for run in runs(tuned, "trial")] == ["FINISHED"] * 7


def test_ctrl_c_and_an_outage_of_mlflow_lose_nothing(tune, tuned, monkeypatch, caplog):
    def raising(error):
        def call(*_):
            raise error

        return call

    with monkeypatch.context() as patch:
        patch.setattr(Blend, "step", raising(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            tune(tuned, Blend, trials=6)
    assert runs(tuned, "trial")[-1].info.status == "KILLED"
    with monkeypatch.context() as patch:
        patch.setattr(Experiment, "put", raising(ConnectionError("away")))
        findings = tune(tuned, Blend, trials=6, prune=False)
    assert ("MLflow is behind" in caplog.text, findings.failures) == (True, [])
    assert tune(tuned, Blend, trials=6).failures == []
    last = runs(tuned, "trial")[5]
    assert last.info.status == "FINISHED"
    assert last.data.metrics["win_rate"] == findings.studies[0].trials[5].values["win_rate"]


def test_collapse_cannot_win_and_failures_stop_nothing(tune, tuned, monkeypatch, caplog):
    monkeypatch.setattr(Moody, "disk_is_full", True)
    findings = tune(tuned, Moody, Rigid, trials=10)
    [study] = findings.studies
    trials = {trial.options["mood"]: trial for trial in study.trials}
    assert findings.failures == []
    assert "Nothing to tune in rigid: it declares no search space." in caplog.messages
    assert "moody has no more valid options to try after 4 trials." in caplog.messages
    assert trials["collapse"].values["win_rate"] > trials["none"].values["win_rate"]
    assert "collapsed" in trials["collapse"].flags
    assert study.best is trials["none"]
    assert trials["diverge"].state == trials["write"].state == "failed"

    monkeypatch.setattr(Moody, "disk_is_full", False)
    caplog.clear()
    [study] = tune(tuned, Moody, trials=4).studies
    assert study.trials[trials["write"].number].state == "complete"
    assert study.trials[trials["diverge"].number] == trials["diverge"]
    assert "failed" not in caplog.text


def test_a_damaged_study_is_rebuilt_from_its_jobs(tune, tuned, study, caplog):
    path, before = tuned / "studies" / study.key / "study.json", weights(tuned)
    path.write_text(path.read_text()[:100])
    assert tune(tuned, Blend, trials=5, prune=False).studies[0].trials == study.trials
    assert "is damaged" in caplog.text
    assert weights(tuned) == before


def test_a_study_from_a_later_garbench_is_named_and_never_replaced(tune, tuned, study, caplog):
    path = tuned / "studies" / study.key / "study.json"
    path.write_text(later := json.dumps(json.loads(path.read_text()) | {"format": 99}))
    assert studies(Workspace.open(tuned)) == []
    assert "Upgrade garbench" in caplog.text
    with pytest.raises(InputError, match="Upgrade garbench"):
        tune(tuned, Blend, trials=5)
    assert path.read_text() == later


def test_methods_that_are_tuned_together_share_the_stricter_floors(tune, tmp_path, cli):
    class Keen(Blend):
        name = "keen"
        presets = {"smoke": {"top": 0.1}}

    [alone] = tune(tmp_path, Blend, trials=2).studies
    blend, keen = tune(tmp_path, Blend, Keen, trials=2).studies
    assert blend.floors == keen.floors
    assert blend.floors["fd"] == keen.own_floors["fd"] < alone.floors["fd"] / 2
    assert blend.trials[0] not in blend.feasible
    assert (blend.key, tune(tmp_path, Blend, trials=2).studies[0].floors) == (
        alone.key,
        keen.floors,
    )

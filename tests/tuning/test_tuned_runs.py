"""The commands: `garbench tune`, and `garbench run --tuned`."""

import json

import pytest

from garbench.core.errors import InputError
from garbench.planning.spec import Spec
from garbench.reporting.boards.records import records
from garbench.runs.runner import Runner
from garbench.storage.workspace import Workspace
from garbench.tuning.best import best_options
from garbench.tuning.study_file import StudyFile
from tuning.toys import TASK, Blend, Rigid


@pytest.fixture(scope="module")
def judged(tuned_original):
    """The runner and the judge's prepared, in a workspace that has no study."""
    with Runner(Workspace.open(tuned_original[0].parent / "judged"), quiet=True) as runner:
        prepared = runner.prepare(runner.plan(Spec.parse(methods=Blend, **TASK)))
        yield runner, prepared


@pytest.fixture
def best(judged, tmp_path):
    """`best_options` in a workspace with only these studies, tuned in this order."""
    runner, prepared = judged

    def best(*stored, method=Blend, **flags):
        workspace = Workspace.open(tmp_path)
        for study in stored:
            StudyFile.open(workspace, study)
        plan = runner.plan(Spec.parse(methods=method, **TASK, **flags))
        choice, trials = best_options(workspace, plan, prepared.task_key, plan.methods[0])
        return choice.values, trials

    return best


def another(study, key, trials, **objective):
    changes = {"key": key, "trials": study.trials[:trials]}
    return study.model_copy(
        update=changes | {"objective": study.objective.model_copy(update=objective)}
    )


def test_the_best_options_come_with_the_number_of_trials(best, study, caplog):
    assert best(study) == (study.best.options, 5)
    assert caplog.messages == []


def test_target_shares_choose_between_objectives(best, study):
    mix = another(study, "mix", 2, kind="mix", target_shares=(0.6, 0.4))
    assert best(study, mix)[1] == 5
    assert best(study, mix, target_shares="0.6,0.4")[1] == 2


def test_of_several_studies_the_last_tuned_is_used_and_named(best, study, caplog):
    narrow, front = another(study, "narrow", 3), another(study, "front", 2, kind="pareto")
    assert best(front)[1] == 2
    assert best(study, narrow, front)[1] == 3
    assert "blend has 3 studies here. Using narrow" in caplog.text
    assert best(study)[1] == 5


@pytest.mark.parametrize(
    ("changes", "flags", "message"),
    [
        ({"task": "other"}, {}, "no study on this task.*`garbench tune --methods blend`"),
        ({"code": "old"}, {}, "only before its code changed"),
        ({"fixed": {"count": 4}}, {}, "only with --set blend.count=4"),
        ({}, {"set": ["blend.top=1"]}, "only with none of its options set"),
        ({}, {"target_shares": "0.5,0.5"}, "only with no target shares"),
    ],
)
def test_a_study_on_other_terms_is_refused_with_the_way_out(best, study, changes, flags, message):
    with pytest.raises(InputError, match=message):
        best(study.model_copy(update=changes), **flags)


def test_unequal_trials_are_warned_of(best, study, caplog):
    best(study, another(study, "rival", 2).model_copy(update={"method": "rival"}))
    assert "unequal numbers of trials (blend 5, rival 2)" in caplog.text


def test_the_defaults_run_if_there_is_nothing_better(best, study, caplog):
    assert best(method=Rigid) == ({"top": 1.0, "count": 3}, 0)
    assert "rigid runs untuned: it declares no search space." in caplog.messages
    assert best(another(study, "strict", 5, floors={"fd": 0})) == (study.defaults, 5)
    assert "No trial of blend was feasible" in caplog.text


def test_a_tuned_row_is_the_judges_on_another_seed(tuned, study):
    with Runner(Workspace.open(tuned), quiet=True, best_options=best_options) as runner:
        [board] = runner.run([Spec.parse(methods=Blend, tuned=True, **TASK)]).leaderboards
    [row] = [row for row in records([board]) if row["kind"] == "method"]
    assert (row["options"], row["trials"], row["seeds"]) == (study.best.options, 5, [0])
    assert row["metrics"]["win_rate"]["mean"] > 0.65
    assert row["runs"][0] not in {trial.job for trial in study.trials}


def test_the_command_tunes_garnet_for_a_mix(cli, tuned):
    task = ("--methods", "garnet", "--preset", "smoke", "--steps", 2, "--metrics", "win_rate")
    task += ("--target-shares", "0.5,0.3,0.2", "--set", "garnet.a=7", "--workspace", tuned)
    ended = cli("tune", *task, "--trials", 2, "--format", "json")
    assert ended.status == 0, ended.err
    defaults, drawn = json.loads(ended.out)
    assert defaults["options"] == {"d": 5, "generator_step": None}
    assert drawn["options"].keys() == {"d", "generator_step"}
    shares = [drawn["metrics"][f"share/{rank}"] for rank in range(3)]
    overlap = sum(map(min, shares, (0.5, 0.3, 0.2)))
    assert drawn["metrics"]["class_tv"] == pytest.approx(1 - overlap)
    assert "No trial of garnet is feasible" in ended.err  # two steps draw no digits
    table = cli("tune", *task, "--trials", 2, "--format", "md").out
    assert "| trial | class_tv ↓ | fd ↓ | diversity ↑ | notes | d | generator_step |" in table
    assert table.splitlines()[4].endswith("| 5 | null |")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--trials 0", "Bad --trials 0"),
        ("--search dd", "Unknown --search option 'dd'. Did you mean 'd'?"),
        ("--search d --set garnet.d=1", "--search names d, and --set fixes it"),
        ("--floor fd", "write METRIC=VALUE"),
        ("--floor fd=low", "Bad --floor"),
        ("--floor fdd=1", "Did you mean 'fd'?"),
        ("--pareto --target-shares 0.5,0.5", "different objectives"),
    ],
)
def test_bad_input_is_refused_before_any_work(cli, tmp_path, flags, message):
    ended = cli("tune", "--methods", "garnet", "--workspace", tmp_path, *flags.split())
    assert ended.status == 2
    assert message in ended.err
    assert not (tmp_path / "rankers").exists()

"""What the first release stored, and what was written for it, still work. See make.py."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import pytest
import torch

import garbench
import logged
from garbench import Shape, find_images, read_images
from garbench.planning.registry import installed
from released.rows import assert_same_rows, holds

ARCHIVE = "stored.tar.xz"
TASK = ("--dataset", "bars", "--preset", "smoke", "--format", "json")


def test_the_board_is_whole_and_its_deleted_run_stays_off(cli, stored):
    assert {"outside", "gan1", "blend"} < {row["method"] for row in stored["board"]}
    assert_same_rows(cli("leaderboard", "--format", "json"), stored["board"])
    Path("workspace/mlflow.db").unlink()
    assert_same_rows(cli("leaderboard", "--format", "json"), stored["board"])
    assert cli("report", "--out", "report").status == 0
    assert "| keen" in Path("report/tables.md").read_text("utf-8")


def test_a_server_that_is_away_delays_nothing_and_undoes_nothing(cli, stored, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", "sqlite:///workspace/workspace.json")  # no database
        patch.setattr("mlflow.store.db.utils.MAX_RETRY_COUNT", 0)
        ended = cli("remove", "keen")
    assert (ended.status, "is not imported yet" in ended.err) == (0, True)
    rows = cli("leaderboard", "--format", "json").rows
    assert rows.keys() == {row["method"] for row in stored["board"]} - {"keen"}


def test_a_database_lost_before_the_upgrade_costs_no_row(cli, stored):
    Path("workspace/mlflow.db").write_bytes(b"torn" * 1000)
    rows = cli("leaderboard", "--format", "json").rows
    assert all(holds(rows[row["method"]], row) for row in stored["board"])


def test_the_same_runs_train_nothing_and_measure_only_the_new_check(
    cli, stored, stretches, monkeypatch
):
    for metric in ("win_rate.WinRate", "diversity.Diversity", "frechet.Fd"):
        monkeypatch.setattr(f"garbench_builtin.metrics.{metric}.compute", None)
    old = {row["method"]: row for row in stored["board"]}
    for row in old.values():
        del row["package"]  # which names the release that ran the command
    for flags in (("--methods", "garnet,keen"), ("--methods", "blend", "--tuned")):
        ended = cli("run", *TASK, *flags)
        assert ended.status == 0, ended.err
        assert all(holds(row, old[name]) for name, row in ended.rows.items())
        shutil.rmtree("workspace/cache", ignore_errors=True)
    assert (ended.rows["blend"]["trials"], ended.rows["blend"]["variant"]) == (3, "top=0.2347")
    floors = ("--floor", "diversity=0", "--floor", "fd=1e9")
    assert cli("tune", *TASK, "--methods", "blend", "--trials", 3, *floors).status == 0
    assert (stretches, len(list(Path("workspace/studies").iterdir()))) == ([], 1)


def test_the_unfinished_job_resumes(cli, stored, stretches):
    row = cli("run", *TASK, "--methods", "fbgan").rows["fbgan"]
    [unbroken] = [row for row in stored["unbroken"] if row["method"] == "fbgan"]
    assert (stretches, row["runs"]) == ([("fbgan", 25)], unbroken["runs"])
    for name in ("ink", "fd", "ms_proxy"):
        assert row["metrics"][name]["mean"] == pytest.approx(
            unbroken["metrics"][name]["mean"], 0.01
        )


def test_a_new_seed_joins_the_old_rows(cli, stored):
    assert cli("run", *TASK, "--methods", "garnet,keen,gan1", "--seeds", 1).status == 0
    rows = cli("leaderboard", "--format", "json").rows
    for name in ("garnet", "keen", "gan1"):
        assert (rows[name]["seeds"], rows[name]["metrics"]["ink"]["low"] is None) == ([0, 1], False)


def test_data_with_copies_gets_a_new_board_beside_its_old_one(cli, stored, lab, monkeypatch):
    monkeypatch.setattr(installed().get("dataset", "bars"), "load", lab)
    new = cli("run", *TASK, "--methods", "garnet").rows["garnet"]["board"]["key"]
    rows = json.loads(cli("leaderboard", "--format", "json").out)
    old = {row["method"]: row for row in rows if row["board"]["key"] != new}
    assert all(holds(old[row["method"]], row) for row in stored["board"])


def test_its_runs_give_the_same_samples(cli, stored, caplog):
    assert cli("sample", "garnet", "--n", 40, "--out", "again").status == 0
    then, now = (read_images(find_images(Path(f)), Shape(1, 16, 16)) for f in ("samples", "again"))
    assert (then.int() - now.int()).abs().max() <= 1  # another CPU may round otherwise
    assert torch.equal(garbench.load("garnet").sample(40), now)
    assert garbench.load("keen").sample(2).shape == (2, 1, 16, 16)
    assert "has changed" not in caplog.text


def test_its_exports_import_and_new_work_joins_them(cli, stored, stretches, monkeypatch):
    monkeypatch.setenv("GARBENCH_WORKSPACE", "new")
    assert cli("import", "results.json", "--rankers", "rankers.safetensors").status == 0
    exported = [row for row in stored["board"] if row["method"] != "gan1"]
    assert_same_rows(cli("leaderboard", "--format", "json"), exported)
    assert cli("run", *TASK, "--methods", "garnet", "--seeds", 1).status == 0
    assert cli("leaderboard", "--format", "json").rows["garnet"]["seeds"] == [0, 1]
    assert cli("export", "again.json", "--rankers", "again.safetensors").status == 0


def test_a_script_runs_unchanged(stored, stretches, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["script.py", "workspace"])
    runpy.run_path(str(Path(__file__).with_name("script.py")), run_name="__main__")
    printed, then = json.loads(capsys.readouterr().out), stored["script"]
    assert set(then["columns"]) <= set(printed["columns"])
    assert printed["shape"] == then["shape"]
    if sys.version_info[:2] == (3, 11):  # a class in a script is known by its bytecode
        assert (printed["runs"], stretches) == (then["runs"], [])


def test_a_plugin_passes_the_contract_unchanged():
    assert installed().problems == []
    assert garbench.check_method("keen") == []


def test_a_lost_preview_comes_back_with_the_same_samples(cli, stored):
    def previews():
        paths = Path("workspace/jobs").glob("*/measurements/portraits-*.json")
        return {path: json.loads(path.read_text("utf-8"))["portraits"] for path in paths}

    old = previews()
    for path in old:
        path.unlink()
    assert cli("run", *TASK, "--methods", "garnet").status == 0
    assert previews()
    for path, (preview,) in previews().items():
        for goal, scores in old[path][0]["scores"].items():
            assert preview["scores"][goal] == pytest.approx(scores, abs=0.02)  # two decimals


@pytest.mark.mlflow
def test_its_runs_join_their_rows_in_mlflow_and_keep_the_names_that_users_gave(cli, stored):
    client = logged.client(root := Path("workspace").resolve())
    [old] = [each for name, each in logged.experiments(root).items() if "Tuning" not in name]
    [keen] = [run for run in logged.runs(root) if run.info.run_name == "keen seed 0"]
    client.update_run(keen.info.run_id, name="For the paper")
    client.rename_experiment(old.experiment_id, f"KEEP {old.name}")
    assert cli("run", *TASK, "--methods", "garnet").status == 0
    keen, row = logged.by_name(root, "method")["For the paper"], logged.by_name(root, "row")["keen"]
    assert keen.info.run_id in row.data.tags["mlflow.note.content"]
    assert client.get_experiment(keen.info.experiment_id).name == f"KEEP {old.name}"


def test_its_published_results_import_with_their_numbers(cli, tmp_path):
    """mnist.json is the first release's reports/results/mnist.json."""
    imported = cli("import", Path(__file__).with_name("mnist.json"), "--workspace", tmp_path)
    assert "Imported 75 result(s)" in imported.out
    rows = json.loads(cli("leaderboard", "--format", "json", "--workspace", tmp_path).out)
    [gan1] = (row for row in rows if row["method"] == "gan1")
    assert (len(rows), gan1["seeds"]) == (45, [11, 12, 13])
    assert gan1["metrics"]["md"]["mean"] == pytest.approx(0.237)

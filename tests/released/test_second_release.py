"""What the second release stored still opens, and is reused. See make.py."""

import json
import runpy
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

import logged
from released.rows import holds

ARCHIVE = "second.tar.xz"
TASK = ("--dataset", "bars", "--preset", "smoke", "--format", "json")
# The release printed more, such as ranks, but the rules for those have changed since.
KEPT = ("variant", "options", "seeds", "trials", "runs", "metrics")


def by_board(rows):
    return {(row["board"]["key"], row["method"]): row for row in rows}


def printed(ended):
    assert ended.status == 0, ended.err
    return by_board(json.loads(ended.out))


def assert_as_stored(rows, stored):
    then = by_board(stored["board"])
    for name, row in rows.items():
        assert holds(row, {key: then[name][key] for key in KEPT}), name


def test_its_boards_are_whole_and_so_is_their_export(cli, stored):
    assert cli("import", "results.json", "--workspace", "new").status == 0
    for folder in ("workspace", "new"):
        rows = printed(cli("leaderboard", "--format", "json", "--workspace", folder))
        assert rows.keys() == by_board(stored["board"]).keys()
        assert {method for _, method in rows} & {"gan0", "steady", "rwr"} == {"steady", "rwr"}
        assert_as_stored(rows, stored)


def test_what_was_last_done_in_mlflow_counts_once(cli, stored):
    def methods():
        return {method for _, method in printed(cli("leaderboard", "--format", "json"))}

    def run_id(method):
        [run] = client.search_runs(boards, f"params.method = '{method}'", 3)
        return run.info.run_id

    client = logged.client(root := Path("workspace").resolve())
    boards = [each.experiment_id for each in logged.experiments(root).values()]
    client.restore_run(run_id("gan0"))
    client.delete_run(run_id("keen"))
    client.delete_tag(run_id("garnet"), "garbench.key")
    shutil.rmtree(*root.glob(f"artifacts/*/{(purged := run_id('steady'))}"))
    with closing(sqlite3.connect(root / "mlflow.db")) as database, database:
        database.execute("DELETE FROM runs WHERE run_uuid = ?", [purged])  # as `mlflow gc` does
    assert methods() & {"gan0", "keen", "garnet", "steady"} == {"gan0", "garnet"}
    client.delete_run(run_id("garnet"))
    assert "garnet" in methods()


@pytest.mark.mlflow
def test_its_experiment_becomes_that_of_the_seeds_where_it_has_not_moved(cli, stored):
    root = Path("workspace").resolve()
    with closing(sqlite3.connect(root / "mlflow.db")) as database, database:
        here = f"'{root.as_uri()}/artifacts/' || substr(artifact_location, -16)"
        database.execute(f"UPDATE experiments SET artifact_location = {here}")
    [old] = (run for run in logged.runs(root) if run.info.run_name == "garnet seed 0")
    name = logged.client(root).get_experiment(old.info.experiment_id).name
    assert cli("run", *TASK, "--methods", "garnet").status == 0
    experiments, seed = logged.experiments(root), logged.by_name(root, "method")["garnet seed 0"]
    assert (seed.info.run_id, "mlflow.parentRunId" in seed.data.tags) == (old.info.run_id, False)
    assert experiments[f"Seeds · {name}"].experiment_id == old.info.experiment_id
    [row] = (run for run in logged.runs(root) if logged.name(run) == "garnet")
    assert row.info.experiment_id == experiments[name].experiment_id


def test_its_finished_jobs_and_its_study_are_reused(cli, stored, stretches, monkeypatch, capsys):
    monkeypatch.delattr("garbench.protocol.bases.Pretraining._train")
    rows = printed(cli("run", *TASK, "--methods", "rwr", "--base", "latent-flow"))
    [name] = (name for name in rows if name[1] == "rwr")
    assert rows[name]["runs"] == by_board(stored["board"])[name]["runs"]
    for metric in ("win_rate.WinRate", "diversity.Diversity", "frechet.Fd"):
        monkeypatch.setattr(f"garbench_builtin.metrics.{metric}.compute", None)
    for flags in ("garnet,keen,steady", "blend --tuned"):
        assert_as_stored(printed(cli("run", *TASK, "--methods", *flags.split())), stored)
    floors = ("--floor", "diversity=0", "--floor", "fd=1e9")
    assert cli("tune", *TASK, "--methods", "blend", "--trials", 2, *floors).status == 0
    assert len(list(Path("workspace/studies").iterdir())) == 1
    if sys.version_info[:2] == (3, 11):  # a class in a script is known by its bytecode
        monkeypatch.setattr(sys, "argv", ["script.py", "workspace"])
        runpy.run_path(str(Path(__file__).with_name("script.py")), run_name="__main__")
        assert json.loads(capsys.readouterr().out)["runs"] == stored["script"]["runs"]
    assert stretches == []


def test_new_work_joins_its_boards(cli, stored, stretches):
    assert cli("run", *TASK, "--methods", "fbgan").status == 0
    assert stretches == [("fbgan", 25)]
    assert cli("run", *TASK, "--methods", "steady", "--seeds", 1).status == 0
    rows = printed(cli("leaderboard", "--format", "json"))
    [board] = (board for board, method in by_board(stored["board"]) if method == "steady")
    assert (rows[board, "steady"]["seeds"], rows[board, "fbgan"]["seeds"]) == ([0, 1], [0])

"""What the third release stored still opens, and is reused. See make.py."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import logged
from released.rows import holds

ARCHIVE = "third.tar.xz"
TASK = ("--dataset", "bars", "--preset", "smoke", "--format", "json")
ON_BASE = (*TASK, "--base", "latent-flow")
KEPT = ("variant", "options", "seeds", "trials", "runs", "metrics", "people")


def by_board(rows):
    return {(row["board"]["key"], row["method"]): row for row in rows}


def printed(ended):
    assert ended.status == 0, ended.err
    return by_board(json.loads(ended.out))


def test_its_boards_and_votes_are_whole_and_so_is_their_export(cli, stored):
    then = by_board(stored["board"])
    assert len({board for board, _ in then}) == 3
    assert any(row.get("people") for row in then.values())
    assert cli("import", "results.json", "--workspace", "new").status == 0
    for folder in ("workspace", "new"):
        rows = printed(cli("leaderboard", "--format", "json", "--workspace", folder))
        assert rows.keys() == then.keys()
        for name, row in rows.items():
            assert holds(row, {k: v for k, v in then[name].items() if k in KEPT}), name


@pytest.mark.mlflow
def test_its_report_and_its_mlflow_have_every_method(cli, stored):
    assert cli("report", "--out", "report").status == 0
    assert cli("run", *TASK, "--methods", "garnet").status == 0
    page = Path("report/index.html").read_text()
    names = {logged.name(run).split()[0] for run in logged.runs(Path("workspace").resolve())}
    for method in ("garnet", "keen", "best-of-n", "rwr", "raft"):
        assert method in page
        assert method in names


def test_a_removed_row_can_come_back(cli, stored):
    def methods():
        return {method for _, method in printed(cli("leaderboard", "--format", "json"))}

    assert "steady" not in methods()
    assert cli("remove", "--undo", "steady").status == 0
    assert "steady" in methods()


def test_a_run_on_its_base_draws_the_same_pictures(cli, stored):
    assert cli("sample", "rwr", "--n", 8, "--out", "again").status == 0
    files = sorted(Path("samples").glob("*.png"))
    assert len(files) == 8
    for file in files:
        then, now = (np.asarray(Image.open(f), int) for f in (file, Path("again", file.name)))
        assert abs(then - now).max() <= 1  # another CPU may round otherwise


def test_its_finished_jobs_and_its_studies_are_reused(cli, stored, stretches, monkeypatch):
    monkeypatch.delattr("garbench.protocol.bases.Pretraining._train")
    then = by_board(stored["board"])
    for flags in (
        (*TASK, "--methods", "garnet,keen"),
        (*ON_BASE, "--methods", "best-of-n", "--set", "best-of-n.n=20"),
    ):
        for name, row in printed(cli("run", *flags)).items():
            assert row["runs"] == then[name]["runs"], name
    [tuned] = (row for (_, method), row in then.items() if method == "rwr")
    row = cli("run", *ON_BASE, "--methods", "rwr", "--tuned").rows["rwr"]
    assert (row["options"], row["trials"]) == (tuned["options"], 2)
    floors = ("--floor", "diversity=0", "--floor", "fd=1e9")
    assert cli("tune", *TASK, "--methods", "blend", "--trials", 2, *floors).status == 0
    assert stretches == []


def test_its_interrupted_job_resumes(cli, stored, stretches):
    assert cli("run", *ON_BASE, "--methods", "gan2").status == 0
    assert stretches == [("gan2", 25)]


def test_its_rankers_import(cli, stored, stretches):
    assert cli("import", "--rankers", "rankers.safetensors", "--workspace", "new").status == 0
    rows = printed(cli("run", *TASK, "--methods", "garnet", "--workspace", "new"))
    assert rows.keys() <= by_board(stored["board"]).keys()

"""What the second release stored still opens, and is reused. See make.py."""

import json
import runpy
import sys
from pathlib import Path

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

import io
import json
import re
from importlib.metadata import version

import pandas as pd
import pytest
from rich.console import Console

import garbench
from garbench.reporting.boards.terminal import print_table

RELEASED_COLUMNS = """method variant options dataset attr preset seeds flags kind trials samples
own_network sampling_cost package code version predicted_shares hardware seconds runs errors board
win_rate win_rate_low win_rate_high"""


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def test_a_board_with_tuned_and_published_rows_fits_eighty_by_twenty_four(
    cli, official, three_published, monkeypatch
):
    monkeypatch.setenv("GARBENCH_WORKSPACE", str(official))
    lines = cli("leaderboard").out.splitlines()
    assert len(lines) < 24
    assert max(map(len, lines)) <= 80
    assert re.split(r"\s{2,}", lines[1]) == [
        "rank",
        "method",
        "win_rate ↑",
        "fd ↓",
        "flags",
        "time",
    ]
    assert re.match(r" 1–2  garnet \(tuned\) +0\.815 ± 0\.012  534 ± 118 ", lines[3])
    assert lines[4].startswith(" 1–2  garnet° ")
    assert lines[-1].startswith("Next: garbench ui;")


def test_wide_has_the_rest(cli, official):
    wide = cli("leaderboard", "--wide", "--workspace", official).out
    for text in ("recall ↑", "trials", "garnet (tuned): rate=0.001234", "88.0% right"):
        assert text in wide


@pytest.mark.parametrize(
    ("which", "base"),
    [
        (["--base", "none"], ""),
        (["--base", "latent-flow", "--votes", "all"], " --base latent-flow --drift 2"),
        (["--votes", "100"], " --base latent-flow --drift 2 --votes 100"),
    ],
)
def test_the_command_under_a_published_board_joins_that_board(cli, which, base):
    task = ["--dataset", "utzap", "--attr", "open"]
    shown = cli("leaderboard", "--published", "--wide", *task, *which).out
    assert shown.splitlines()[-1] == f"Next: garbench run --methods YOURS {' '.join(task)}{base}"
    assert "untuned" not in shown


def test_a_run_ends_on_its_samples_and_what_comes_next(cli, workspace, monkeypatch):
    monkeypatch.chdir(workspace.parent)
    *_, samples, following = cli(
        "run", "--preset", "smoke", "--workspace", "workspace"
    ).out.splitlines()
    assert (workspace.parent / samples.partition(": ")[2]).read_bytes().startswith(b"\x89PNG")
    assert following.startswith("Next: garbench ui --workspace workspace; or add --seeds 0,1,2")


@pytest.mark.parametrize("width", [30, 50, 80])
def test_no_number_is_folded(width):
    numbers = {f"option_{k}": [f"0.00{k}2345", f"1{k}345.7"] for k in range(1, 9)}
    cells = pd.DataFrame(
        {"trial": ["0", "1"], "notes": ["defaults, misses fd floor", ""]} | numbers
    )
    console = Console(file=io.StringIO(), width=width, force_terminal=True)
    print_table(("title", cells, []), console)
    shown = re.sub(r"\x1b\[[\d;]*m", "", console.file.getvalue())
    assert max(map(len, shown.splitlines())) <= width
    assert {*numbers, *(text for both in numbers.values() for text in both), "floor"} <= set(
        shown.split()
    )


def test_csv_and_json_keep_their_columns_in_place(cli, workspace):
    heading = cli("leaderboard", "--format", "csv", "--workspace", workspace).out.splitlines()[0]
    assert heading.startswith(",".join(RELEASED_COLUMNS.split()))
    row, *_ = json.loads(cli("leaderboard", "--format", "json", "--workspace", workspace).out)
    assert row.keys() > {"metrics", *RELEASED_COLUMNS.split()[:-3]}
    ended = cli("leaderboard", "--format", "csv", "--columns", "fd", "--workspace", workspace)
    assert (ended.status, "every column" in ended.err) == (2, True)


def test_markdown_has_only_the_columns_that_are_named(cli, workspace):
    chosen = ("leaderboard", "--format", "md", "--columns", "recall", "--workspace", workspace)
    assert "| rank | method | recall ↑ | flags | time |\n" in cli(*chosen).out
    assert "| fd ↓ |" in cli(*chosen, "--wide").out


def test_the_version(cli):
    assert cli("--version").out == f"garbench {garbench.__version__}\n"
    assert garbench.__version__ == version("garbench")


def test_help_begins_with_the_few_that_a_newcomer_needs(cli):
    def first_in_panel(title, *command):
        panel = cli(*command, "--help").out.partition(f"─ {title} ")[2].partition("╰")[0]
        return re.findall(r"(?m)^│ (\S+)", panel)

    assert first_in_panel("Start here") == ["run", "leaderboard", "ui", "data", "plugin"]
    assert first_in_panel("Commands") == []  # where one without a group would stand
    few = ["--methods", "--seeds", "--benchmark", "--dataset", "--attr", "--preset"]
    assert first_in_panel("Options", "run") == [*few, "--help"]

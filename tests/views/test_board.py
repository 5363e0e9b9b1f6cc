import csv
import io

import pytest
from rich.console import Console

from boards import BOARD, leaderboard, result, rows
from garbench.reporting.boards.differences import Seeds
from garbench.reporting.boards.formats import render
from garbench.reporting.boards.leaderboard import make_leaderboards
from garbench.reporting.boards.terminal import print_leaderboards
from garbench.storage.results import Measurement, Result
from garbench.tracking.runs import safe_key


def test_the_interval_is_students_over_seeds():
    assert Seeds.of([1, 2, 3]).estimate == pytest.approx(
        (2, 2 - 4.3027 / 3**0.5, 2 + 4.3027 / 3**0.5), abs=1e-4
    )
    assert Seeds.of([2]).estimate == (2, None, None)


def test_flagged_rows_go_below_the_rest_and_keep_their_numbers():
    found = rows(
        result("real", 0.99, kind="reference", flags=["memorised"]),
        result("cheat", 0.98, flags=["collapsed"]),
        result("weak", 0.6),
        result("strong", 0.8),
    )
    assert [(row.name, row.flags) for row in found] == [
        ("strong", []),
        ("weak", []),
        ("cheat", ["collapsed"]),
        ("real", []),
    ]
    assert found[2].metrics["win_rate"].mean == 0.98


def test_the_cost_of_a_sample_is_the_mean_over_runs_of_different_scales():
    runs = (result("best", 0.8, seed, cost_over_base=n) for seed, n in enumerate((36, 28, 30)))
    assert "best ×31 " in render([leaderboard(*runs)], "md")


def test_a_row_with_a_failed_metric_does_not_pass_for_sound():
    unchecked = result("unchecked", 0.9)
    unchecked.measurements["diversity"] = Measurement(version="1", error="no memory")
    assert [row.flags for row in rows(unchecked, result("sound", 0.6))] == [[], ["incomplete"]]


@pytest.mark.parametrize(
    ("top", "blurred", "target", "said"),
    [
        (0.75, 0.83, None, True),
        (0.75, 0.63, None, True),
        (0.75, 0.62, None, False),
        (0.75, 0.2, None, False),
        (0.5, 0.6, None, False),
        (0.75, 0.83, (0.5, 0.5), False),
    ],
)
def test_a_board_says_when_its_judge_rewards_blur(top, blurred, target, said):
    board = BOARD.model_copy(update={"target_shares": target})
    references = {"real": 0.5, "real-top": top, "real-blurred": blurred}
    results = [result(*pair, board=board, kind="reference") for pair in references.items()]
    assert ("rewards blur" in render(make_leaderboards(results), "md")) == said


def test_a_board_says_when_its_times_come_from_unlike_hardware():
    def on(threads):
        provenance = {"hardware": "Chip", "device": "cpu", "threads": threads}
        return result("a", 0.5, seed=threads, provenance=provenance)

    assert "not comparable" not in render(make_leaderboards([on(1)]), "md")
    assert "not comparable" in (both := render(make_leaderboards([on(1), on(8)]), "md"))
    assert "come from Chip ×1, Chip ×8" in both


def test_a_failed_seed_flags_its_row():
    [row] = rows(result("a", 0.9), Result(key="k", board=BOARD, method="a", seed=1, error="nan"))
    assert (row.seeds, row.flags) == ([0], ["failed"])


@pytest.mark.parametrize("difference", [{"code": "new"}, {"trials": 9}, {"options": {"d": 1}}])
def test_other_code_options_or_tuning_make_another_row(difference):
    assert [row.seeds for row in rows(result("a", 0.9), result("a", 0.8, 1, **difference))] == [
        [0],
        [1],
    ]


def test_a_value_from_an_older_version_of_a_metric_is_not_shown_beside_a_newer():
    new, old = rows(result("old", 0.9), result("new", 0.8, version="2"))
    assert (new.name, old.metrics) == ("new", {})


AWKWARD = "=1+1 | [red]<b>_x_ 50% \\input{a}\x1b[2J"


def awkward_boards():
    board = BOARD.model_copy(update={"dataset": AWKWARD})
    return make_leaderboards([result(AWKWARD, -0.5, board=board)])


def test_users_text_is_no_formula_in_csv():
    [row] = csv.DictReader(io.StringIO(render(awkward_boards(), "csv")))
    assert (row["method"], row["dataset"], row["win_rate"]) == (
        "'" + AWKWARD,
        "'" + AWKWARD,
        "-0.5",
    )


@pytest.mark.parametrize(
    ("form", "escaped"),
    [
        ("md", r"=1+1 \| \[red\]\<b\>\_x\_ 50% \\input{a} \[2J"),
        ("latex", r"{[}red{]}\textless{}b\textgreater{}\_x\_ 50\% \textbackslash{}input\{a\}"),
    ],
)
def test_users_text_is_no_markup(form, escaped):
    assert render(awkward_boards(), form).count(escaped) == 2  # the title and the row


def test_users_text_stays_text_in_a_narrow_terminal_and_no_number_is_cut():
    console = Console(file=io.StringIO(), width=36, force_terminal=True)
    print_leaderboards(awkward_boards(), console)
    shown = console.file.getvalue()
    assert "[red]<b>" in shown
    assert "-0.500" in shown
    assert "\x1b[2J" not in shown


@pytest.mark.parametrize("name", ["fid@10k", "a//b", "win_rate/../x", "x" * 300, "win_rate/größe?"])
def test_any_name_becomes_a_key_that_mlflow_accepts(name):
    from mlflow.utils.validation import _validate_length_limit, _validate_metric_name

    _validate_metric_name(safe_key(name))
    _validate_length_limit("key", 250, safe_key(name))
    assert safe_key(name) != safe_key(name + "?")


def test_a_metric_that_the_newest_row_has_no_value_for_keeps_its_column():
    board = leaderboard(result("near", 0.6, values={"share": 0.9}), result("far", 0.7))
    assert "share" in board.columns


def test_an_older_version_that_was_recorded_last_hides_no_current_value():
    new, old = result("new", 0.8, version="2"), result("old", 0.9)
    new.measurements["m"].edition, old.measurements["m"].edition = 2, 1
    assert [(row.name, list(row.metrics)) for row in rows(new, old)] == [
        ("new", ["win_rate"]),
        ("old", []),
    ]

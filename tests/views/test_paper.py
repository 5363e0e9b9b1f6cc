"""`--format latex`."""

import shutil
import subprocess
from pathlib import Path

import pytest

from boards import board_with, leaderboard, result, seeds
from garbench.reporting.boards.choosing import main_boards, narrowed, picked
from garbench.reporting.boards.leaderboard import make_leaderboards
from garbench.reporting.boards.paper import Wording, paper_table
from garbench.runs.published import published_results
from garbench.runs.results_file import read_export

EXPORTS = sorted((Path(__file__).parents[2] / "reports").glob("results/*.json"))


@pytest.fixture
def latex(cli, official):
    return lambda *flags: cli("leaderboard", "--workspace", official, "--format", "latex", *flags)


@pytest.fixture(scope="module")
def replication():
    exported = [each for path in EXPORTS for each in read_export(path)]
    return make_leaderboards(exported, [r for r in published_results() if not r.board.base])


def test_one_table_with_names_for_print_and_the_best_in_bold(latex, three_published):
    text = latex().out
    assert (text.count(r"\begin{table}"), text.count(r"\begin{tabular}")) == (1, 1)
    assert r"Method & Win rate $\uparrow$ & FD $\downarrow$" in text
    assert r"GARNet (tuned) & \textbf{0.815}{\tiny$\,\pm$0.012} & \underline{534}" in text
    assert r"FBGAN$^\circ$ & 0.691{\tiny$\,\pm$0.029} & \textbf{442}" in text
    assert r"FBGAN (tuned) & 0.693$^\dagger$" in text
    assert r"\caption{Results on UT-Zap50K for open, after 4,000 training steps." in text
    assert r"\label{tab:utzap-open-quick-official-v1}" in text


def test_a_mean_and_its_interval_have_one_precision_and_a_flagged_row_is_never_best():
    rows = [*seeds("a", [0.5, 0.6], [52.4, 53.42]), *seeds("b", [0.9], [9.87], flags=["collapsed"])]
    text = paper_table([leaderboard(*rows)])
    assert r"\textbf{52.9}{\tiny$\,\pm$6.5}" in text
    assert r"b & 0.900$^\dagger$ & 9.9$^\dagger$" in text


def test_the_user_chooses_rows_columns_and_words(latex):
    chosen = ("--rows", "gan2,garnet (tuned)", "--columns", "recall,kid")
    words = ("--rename", "garnet (tuned)=Ours, d=1 & 50%", "--rename", "kid=Kernel")
    text = latex(*chosen, *words, "--caption", "Shoes_1", "--label", "tab:mine").out
    body = [line.split(" & ")[0] for line in text.splitlines() if " & " in line]
    assert body == ["Method", r"GAN-2$^\circ$", r"Ours, d=1 \& 50\%"]
    assert r"Recall $\uparrow$ & Kernel $\downarrow$" in text
    assert r"\caption{Shoes\_1}\label{tab:mine}" in text


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--rows", "garnett"), "Did you mean 'garnet'"),
        (("--columns", "recal"), "Did you mean 'recall'"),
        (("--rename", "garnett=X"), "Did you mean 'garnet'"),
        (("--rename", "garnet"), "OLD=NEW"),
        (("--label", "a}b"), "Bad --label"),
        (("--board", "shoes"), "Unknown board"),
        (("--caption", "x", "--format", "md"), "--format latex"),
    ],
)
def test_slips_are_named(latex, flags, cause):
    ended = latex(*flags)
    assert (ended.status, cause in ended.err) == (2, True), ended.err


def test_a_name_may_hold_commas():
    known = ["open", "comfort", "open,comfort", "a (tuned, published)"]
    texts = ["open,comfort", "comfort, a (tuned, published),open,"]
    assert picked("name", texts, known) == ["open,comfort", "comfort", known[3], "open"]


def table_three(replication):
    shoes = [
        each
        for each in main_boards(replication)
        if each.board.attr in ("open", "sporty", "comfort")
    ]
    return paper_table(narrowed(shoes, ["gan1,gan2,fbgan,garnet"], []))


def test_tasks_stand_side_by_side(replication):
    text = table_three(replication)
    assert (text.count(r"\begin{tabular}"), text.count(r"\multicolumn{2}{c}")) == (1, 3)
    assert text.count("GARNet") == 1  # though only its row on open shoes is tuned
    other = board_with(attr="sporty")
    both = paper_table(make_leaderboards([result("a", 0.5), result("b", 0.6, board=other)]))
    assert r"a & \textbf{0.500} & -- \\" in both


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
def test_every_kind_of_table_compiles_and_fits_the_page(
    latex, cli, official, replication, tmp_path
):
    every = "win_rate,ms,ms_proxy,top_half,fd,kid,precision,recall,copy_rate,diversity,likeness"
    tables = [
        latex().out,
        latex("--columns", every).out,
        table_three(replication),
        paper_table(replication),
        cli("compare", "--workspace", official, "--format", "latex").out,
        (EXPORTS[0].parents[1] / "tables.tex").read_text("utf-8"),
    ]
    body = "\n\\clearpage\n".join(tables)
    head = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(rf"{head}{body}\end{{document}}", "utf-8")
    subprocess.run(["pdflatex", "-interaction=batchmode", "paper"], cwd=tmp_path, check=True)
    log = (tmp_path / "paper.log").read_text("latin-1")
    assert "Overfull" not in log
    assert "Float too large" not in log


def test_rows_of_two_tasks_share_a_line_by_their_settings_and_not_their_names():
    def row(board, weight, **more):
        options = {"critic_steps": 5, "rank_weight": weight}
        variant = f"critic_steps=5 rank_weight={weight}"
        return result("a", 0.5, board=board, options=options, variant=variant, **more)

    first, second = board_with(), board_with(attr="sporty")
    rows = [row(first, 1), row(second, 100), row(first, 2, trials=20), row(first, 3, trials=5)]
    text = paper_table(make_leaderboards([*rows, row(second, 4, trials=20)]))
    lines = {
        line.split(" & ")[0]: line.count("--") for line in text.splitlines() if line[:2] == "a "
    }
    assert lines == {
        r"a critic\_steps=5 rank\_weight=1": 1,
        r"a critic\_steps=5 rank\_weight=100": 1,
        "a (20 trials)": 0,
        "a (5 trials)": 1,
    }


def test_small_values_keep_two_figures():
    rows = [*seeds("a", [0.5], [0.00121]), *seeds("b", [0.6], [0.00141])]
    assert r"a & 0.500 & \textbf{0.0012}" in paper_table([leaderboard(*rows)])


def test_edits_of_one_method_keep_their_numbers_and_their_lines_whichever_ranks_first():
    other = board_with(attr="sporty")
    edits = [result("a", 0.6, code="old"), result("a", 0.7, code="new")]
    edits += [result("a", 0.9, code="old", board=other), result("a", 0.8, code="new", board=other)]
    boards = make_leaderboards(edits)
    text = paper_table(boards, Wording({"a": "Ours"})).replace(r"\textbf", "")
    assert r"Ours \#1 & 0.600 & {0.900}" in text
    assert r"Ours \#2 & {0.700} & 0.800" in text
    assert r"a \#2 & " in paper_table(narrowed(boards, ["a #2"], []))


def test_a_caption_says_how_many_votes_there_were():
    board = leaderboard(result("a", 0.6, board=board_with(votes=100)))
    assert "Methods learn from 100 votes." in paper_table([board])

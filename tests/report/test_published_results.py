"""The exports under reports/ must stay readable, and the pages must say what they say."""

import shutil
import subprocess
from itertools import combinations
from pathlib import Path

import pytest

from garbench.board.leaderboard import make_leaderboards
from garbench.exchange.results_file import read_export
from garbench.report.figures import placed

REPORTS = Path(__file__).parents[2] / "reports"
EXPORTS = sorted(REPORTS.glob("results/*.json"))


@pytest.fixture(scope="module")
def published():
    return [result for path in EXPORTS for result in read_export(path)]


def test_the_tables_come_from_the_exports(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("garbench.report.chapter.figures", lambda leaderboard: [])
    assert cli("report", *EXPORTS, "--out", tmp_path).status == 0
    for name in ("tables.md", "tables.tex"):
        assert (tmp_path / name).read_text("utf-8") == (REPORTS / name).read_text("utf-8")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
def test_the_latex_tables_compile_and_fit_the_page(tmp_path):
    tables = (REPORTS / "tables.tex").read_text("utf-8")
    head = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(rf"{head}{tables}\end{{document}}", "utf-8")
    subprocess.run(["pdflatex", "-interaction=batchmode", "paper"], cwd=tmp_path, check=True)
    log = (tmp_path / "paper.log").read_text("latin-1")
    assert "Overfull" not in log
    assert "Float too large" not in log


def test_no_real_image_and_no_face_is_published(published):
    shown = [
        (result, portrait)
        for result in published
        for portrait in result.portraits
        if portrait.samples or portrait.axis or portrait.neighbours
    ]
    assert shown
    for result, portrait in shown:
        assert (result.kind, portrait.neighbours, result.replays_data) == ("method", None, False)
        assert "memorised" not in result.flags
        assert result.board.dataset != "lfw"


def test_no_picture_on_the_plane_covers_another(published, monkeypatch):
    monkeypatch.setattr(placed, "finish", lambda figure, *_: figure)
    (figure,) = (each for board in make_leaderboards(published) for each in placed.plane(board))
    figure.draw_without_rendering()
    boxes = [picture.get_window_extent() for picture in figure.axes[0].artists]
    assert len(boxes) > 10
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_it_stays_under_ten_megabytes():
    assert sum(path.stat().st_size for path in REPORTS.rglob("*.*")) < 10e6

"""The exports under reports/ must stay readable, and the pages must say what they say."""

import json
from itertools import combinations
from pathlib import Path

import matplotlib
import pytest

from garbench.evaluation.samples import version_of
from garbench.execution.job import row_code
from garbench.planning.choice import Choice
from garbench.planning.registry import installed
from garbench.reporting.boards.formats import render
from garbench.reporting.boards.leaderboard import make_leaderboards
from garbench.reporting.figures import placed
from garbench.reporting.figures.canvas import STYLE
from garbench.runs.results_file import read_export
from tasks import choose

pytestmark = pytest.mark.slow

REPORTS = Path(__file__).parents[2] / "reports"
EXPORTS = sorted(REPORTS.glob("results/*.json"))
SWEEPS = sorted(REPORTS.glob("sweeps/*.json"))


@pytest.fixture(scope="module")
def published():
    return [result for path in (*EXPORTS, *SWEEPS) for result in read_export(path)]


def test_the_tables_come_from_the_exports(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("garbench.reporting.figures.pictures", lambda *_: [])
    assert cli("report", *EXPORTS, "--out", tmp_path).status == 0
    for name in ("tables.md", "tables.tex"):
        assert (tmp_path / name).read_text("utf-8") == (REPORTS / "replication" / name).read_text(
            "utf-8"
        )


def test_they_import_into_the_same_boards(cli, published, tmp_path):
    imported = cli("import", *EXPORTS, *SWEEPS, "--workspace", tmp_path)
    assert "Imported 156 result(s)" in imported.out
    printed = cli("leaderboard", "--format", "json", "--no-published", "--workspace", tmp_path).out
    boards = make_leaderboards(published)
    assert (len(boards), json.loads(printed)) == (12, json.loads(render(boards, "json")))


def test_new_seeds_would_join_the_published_rows(published):
    for result in (*published, *read_export(REPORTS.parent / "tests/released/mnist.json")):
        # The sweeps have the drifts of garbench 0.2, as their README.md says.
        for name in result.measurements.keys() - {"kl", "exact_kl", "of_optimum"}:
            assert result.measurements[name].version == version_of(choose("metric", name, "quick"))
        if result.kind == "method":
            method = Choice("method", installed().get("method", result.method), result.options)
            keyed = {k: v for k, v in result.options.items() if k not in result.unkeyed}
            assert (row_code(method), method.keyed) == (result.code, keyed)


def test_no_real_image_and_no_face_is_published(published):
    shown = [
        (result, preview)
        for result in published
        for preview in result.previews
        if preview.samples or preview.axis or preview.neighbours
    ]
    assert shown
    for result, preview in shown:
        assert (result.kind, preview.neighbours, result.replays_data) == ("method", None, False)
        assert "memorised" not in result.flags
        assert result.board.dataset != "lfw"


def test_no_picture_on_the_plane_covers_another(published):
    with matplotlib.rc_context(STYLE):
        (figure,) = (d.figure for each in make_leaderboards(published) for d in placed.plane(each))
        figure.draw_without_rendering()
    boxes = [picture.get_window_extent() for picture in figure.axes[0].artists]
    assert len(boxes) > 10
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_it_stays_under_twelve_megabytes():
    assert sum(path.stat().st_size for path in REPORTS.rglob("*.*")) < 12e6

"""The report of the published boards, as a newcomer meets it."""

import json
import re
import shutil
from itertools import combinations
from pathlib import Path

import matplotlib
import pytest
from matplotlib.text import Text
from playwright.sync_api import sync_playwright

from garbench.reporting.boards.choosing import narrowed
from garbench.reporting.boards.leaderboard import make_leaderboards, unmarked
from garbench.reporting.figures import PAINTERS
from garbench.reporting.figures.canvas import STYLE
from garbench.reporting.pages.files import in_order
from garbench.reporting.pages.opening import highlights
from garbench.runs.benchmark_board import benchmark_board, on_benchmark
from garbench.runs.published import published_beside, published_results
from garbench.storage import record
from garbench.storage.workspace import Workspace

pytestmark = pytest.mark.slow

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
REPORTS = Path(__file__).parents[2] / "reports"


@pytest.fixture(scope="module")
def boards():
    return in_order([*map(unmarked, make_leaderboards((), published_beside([], True)))])


@pytest.fixture(scope="module")
def whole():
    return benchmark_board("100-votes", (), on_benchmark("100-votes", published_results()))


def headings(cli, out, *flags):
    """Of the first board, and of the others."""
    ended = cli("report", "--out", out, *flags)
    assert ended.status == 0, ended.err
    page = (out / "index.html").read_text("utf-8")
    return re.findall(r'(?:<h2>|class="chapter".*\s*<summary>)([^<]*[^< ])', page)


def without_plots(page):
    return re.sub(
        r"(?s)<details><summary>[^<]*</summary><figure>.*?</details>|<figure>.*?</figure>|base64,[\w+/=]+|\s",
        "",
        page,
    )


def test_it_needs_no_workspace_and_reports_has_it(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("garbench.reporting.figures.pictures", lambda *_: [])
    assert cli("report", "--workspace", tmp_path / "typo", "--out", tmp_path).status == 2
    ended = cli("report", "--workspace", tmp_path, "--out", tmp_path)
    assert "these are the published boards" in ended.out
    for name in ("tables.md", "tables.tex", "index.html"):
        ours, kept = (
            without_plots((each / name).read_text("utf-8")) for each in (tmp_path, REPORTS)
        )
        assert (ours == kept) is True, "Run `python docs/generate.py`."


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
@pytest.mark.parametrize(
    ("width", "height", "theme"), [(1280, 720, "light"), (800, 900, "light"), (390, 844, "dark")]
)
def test_the_first_screen_has_the_task_pictures_and_the_leader(whole, width, height, theme):
    def on_screen(element):
        box = element.bounding_box()
        return 0 <= box["x"] < box["x"] + box["width"] <= width and (
            -1 <= box["y"] < box["y"] + box["height"] <= height
        )

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        size = {"width": width, "height": height}
        page = browser.new_page(offline=True, viewport=size, color_scheme=theme)
        page.goto((REPORTS / "index.html").as_uri())
        first = page.locator("section")
        assert first.locator("h2").inner_text() == whole.name
        assert "100 votes" in first.locator(".task").inner_text()
        ranked = [row.name for row in whole.rows if row.rank]
        assert first.locator(".ranking .method").all_inner_texts() == ranked
        assert on_screen(first.locator(".ranking .bar").first)
        for question in ("Which shoe is more open?", "Which palette do you like more?"):
            shown = first.locator(".highlights > div", has_text=question)
            assert shown.locator("b").all_inner_texts() == ["base", ranked[0]]
            assert shown.locator("img").count() == 2
        for name in ("base", ranked[0]):
            assert on_screen(first.locator(".highlights b", has_text=name).first)
            assert on_screen(first.get_by_alt_text(f"Samples of {name}").first)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        light = page.evaluate("getComputedStyle(document.body).backgroundColor").count("255") == 3
        assert light == (theme == "light")

        row = first.locator(".brief tbody tr").first
        row.scroll_into_view_if_needed()
        assert on_screen(row.locator(".method"))
        assert on_screen(row.locator("img"))
        rank = row.locator(".rank").inner_text()
        assert rank == first.locator(".ranking td").first.inner_text()
        for each in first.locator(".brief tbody:not(.reference) td.samples").all():
            assert each.locator("img").count() != ("withheld" in each.inner_text())

        page.get_by_text("Each method's rank on each board").click()
        page.get_by_role("link", name="sporty").first.click()
        assert on_screen(page.locator(".chapter[open] > summary"))


def test_the_opening_names_the_best_for_each_reader_and_your_own_row_even_if_flagged(boards):
    full = next(each for each in boards if each.board.base and len(each.rows) > 20)
    before, pairs, reward = (row for _, row, _ in highlights(full))
    assert (before.name, pairs.first.learns_from) == ("base", "pairs")
    assert reward.first.learns_from in ("scores", "gradients")
    assert {before, pairs, reward} <= set(full.rows)
    [narrow] = narrowed([full], ["gan2"], ())
    assert highlights(narrow) == []
    theirs = [result for row in full.rows for result in row.results]
    sound = pairs.results[0]
    for run in (sound, sound.model_copy(update={"error": "diverged", "measurements": {}})):
        [board] = make_leaderboards([run], theirs)
        assert highlights(board)[-1][:2] == ("Yours", *board.own)


def test_a_workspace_opens_on_the_benchmark_if_it_has_runs_there(cli, whole, tmp_path, monkeypatch):
    def add(results):
        for result in results:
            record.add(workspace, result)

    monkeypatch.setattr("garbench.reporting.figures.pictures", lambda *_: [])
    workspace = Workspace.open(tmp_path / "w")
    flags = tmp_path / "out", "--workspace", workspace.root
    add(run for run in whole.best.results if run.board.attr == "liked")
    first, own = headings(cli, *flags)
    assert (first, own[:16]) == (whole.name, "palettes · liked")
    mnist = headings(cli, *flags, "--published", "--dataset", "mnist", "--base", "none")
    assert [name[:13] for name in mnist] == ["mnist · small"]
    add(whole.best.results)
    assert headings(cli, *flags) == [whole.name]


def test_a_board_with_no_method_is_not_listed(cli, tmp_path, monkeypatch):
    kept = [r for r in published_results() if r.kind == "reference" or r.board.dataset == "digits"]
    monkeypatch.setattr("garbench.runs.published.published_results", lambda _: kept)
    ended = cli("leaderboard", "--published", "--format", "json", "--workspace", tmp_path)
    assert {row["dataset"] for row in json.loads(ended.out)} == {"digits"}


def test_a_method_shows_the_same_tuning_on_every_board_on_a_base(boards):
    rows = [row.first for each in boards if each.board.base for row in each.rows if row.seeds]
    assert len({(row.method, row.trials) for row in rows}) == len({row.method for row in rows})


def test_no_text_of_the_fullest_boards_figures_is_cut_or_covered(boards):
    crowded, faults = [board for board in boards if len(board.rows) >= 25], []
    assert crowded
    with matplotlib.rc_context(STYLE):
        for drawing in (each for board in crowded for paint in PAINTERS for each in paint(board)):
            faults += [(drawing.file, *fault) for fault in text_faults(drawing.figure)]
    assert faults == []


def text_faults(figure):
    drawn, draw = {}, Text.draw

    def note(text, renderer):
        draw(text, renderer)
        if text.get_text() and text.get_visible():
            drawn[text] = Text.get_window_extent(text, renderer).padded(-0.5)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", note)
        figure.draw_without_rendering()
    assert drawn
    for text, box in drawn.items():
        if not all(figure.bbox.contains(*corner) for corner in box.corners()):
            yield (text.get_text(),)
    for one, other in combinations(drawn, 2):
        if drawn[one].overlaps(drawn[other]):
            yield one.get_text(), other.get_text()

"""The report of the published boards, as a newcomer meets it."""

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
from garbench.runs.published import published_results

pytestmark = pytest.mark.slow

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
REPORTS = Path(__file__).parents[2] / "reports"


@pytest.fixture(scope="module")
def boards():
    return in_order(unmarked(make_leaderboards((), published_results())))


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
@pytest.mark.parametrize(("width", "height", "theme"), [(1280, 720, "light"), (390, 844, "dark")])
def test_the_first_screen_has_the_task_pictures_and_the_leader(boards, width, height, theme):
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
        assert "open · quick · on latent-flow · 100 votes" in first.locator("h2").inner_text()
        assert "Which shoe is more open?" in first.locator(".task").inner_text()
        for name in ("base", boards[0].best.label):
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
        assert f"rank {rank} of" in first.locator(".highlights a").first.inner_text()
        for each in first.locator(".brief tbody:not(.reference) td.samples").all():
            assert each.locator("img").count() != ("withheld" in each.inner_text())

        page.get_by_text("Each method's rank on each board").click()
        page.get_by_role("link", name="sporty").first.click()
        assert on_screen(page.locator(".chapter[open] > summary"))


def test_the_opening_names_the_best_for_each_reader_and_your_own_rank(boards):
    before, pairs, reward = highlights(boards[0], boards)
    assert (before.row.name, pairs.row.first.learns_from) == ("base", "pairs")
    assert (reward.row.first.learns_from, reward.on.board.votes) == ("scores", None)
    assert reward.row is reward.on.best
    [narrow] = narrowed([reward.on], ["gan2"], ())
    assert highlights(narrow) == []
    theirs = [result for row in boards[0].rows for result in row.results]
    [board] = make_leaderboards(pairs.row.results[:1], theirs)
    [own] = board.own
    assert highlights(board)[-1] == ("Yours", own, board)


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

"""`garbench ui`, in a real browser."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from boards import board_with
from garbench.runs.recorded_boards import recorded_boards
from garbench.storage import record
from garbench.storage.workspace import Workspace
from garbench.tuning.objective import Objective
from garbench.tuning.study import Study, Trial
from garbench.tuning.study_file import StudyFile

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
RANKED = ["gan2°", "garnet (tuned)", "garnet°", "fbgan°"]
WIDTH = 1366

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH"),
]
expect.set_options(timeout=60_000)


def study_whose_highest_score_misses_a_floor():
    aim = {"kind": "preference", "metric": "win_rate", "quality": "fd", "target_shares": None}
    ways = {"win_rate": "higher", "fd": "lower"}
    trials = [
        Trial(number=n, options={"d": n}, state="complete", job="a" * 16, values=values)
        for n, values in enumerate([{"win_rate": 0.7, "fd": 100}, {"win_rate": 0.9, "fd": 900}])
    ]
    return Study(
        **dict.fromkeys(("key", "task", "code"), "b" * 16),
        **{name: {} for name in ("defaults", "fixed", "space")},
        objective=Objective(**aim, protected=["fd"], floors={}, directions=ways),
        method="a",
        steps=1,
        board=board_with(attr="sporty"),
        trials=trials,
    )


@pytest.fixture(scope="module")
def address(official, tmp_path_factory):
    official = shutil.copytree(official, tmp_path_factory.mktemp("ui") / "w")
    StudyFile.open(Workspace.open(official), study_whose_highest_score_misses_a_floor())
    with serving(official) as address:
        yield address


@contextmanager
def serving(workspace):
    command = [sys.executable, "-m", "garbench", "ui", "--no-browser", "--port", "0"]
    server = subprocess.Popen(
        [*command, "--workspace", workspace], stdout=subprocess.PIPE, text=True
    )
    try:
        yield server.stdout.readline().strip()
    finally:
        server.terminate()
        server.communicate()


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        # Nothing but the server under test resolves.
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[only_loopback])
        page = browser.new_page(viewport={"width": WIDTH, "height": 768})
        page.set_default_timeout(120_000)
        yield page


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def row(page, name):
    """Its name has its range, or the mark of a flag, and its score."""
    pattern = rf"^(\[[\d–]+\]|†) 0\.\d\d\d {re.escape(name)}$"
    return page.get_by_role("link", name=re.compile(pattern))


def assert_in_order(page):
    for name in RANKED:
        expect(row(page, name)).to_be_visible()
    heights = [row(page, name).bounding_box()["y"] for name in (*RANKED, "fbgan (tuned)")]
    assert heights == sorted(heights)
    expect(row(page, RANKED[0])).to_contain_text("[1–2] 0.906")


def assert_ranked(page):
    assert_in_order(page)
    for text in ("win_rate", "0.813", "fd", "534.056"):
        expect(page.locator(".ag-root").get_by_text(text).first).to_be_attached()
    ranks = page.locator(".ag-cell[col-id*=ranks]").filter(has_text=re.compile(r"\d"))
    ends = ([int(end) for end in text.split("–")] for text in ranks.all_inner_texts())
    shown = sorted((each[0], each[-1]) for each in ends)
    assert len(shown) >= len(RANKED)
    assert shown[0] == (1, 2)
    assert all(low <= place <= high for place, (low, high) in enumerate(shown, 1))


def names(page):
    links = page.locator(".ag-row a[href*='/runs/']").all()
    return [each.inner_text() for each in sorted(links, key=lambda a: a.bounding_box()["y"])]


def test_it_opens_on_the_ranking_which_any_order_leaves_whole(page, address):
    page.goto(address)
    assert_ranked(page)
    for column in ("ranks", "win_rate", "flags"):
        expect(page.get_by_test_id(f"sort-header-{column}")).to_be_in_viewport()
    ranked = names(page)
    page.get_by_test_id("sort-header-fd").click()
    expect(page.locator(".ag-row[row-index='0']").get_by_role("link").first).not_to_have_text(
        ranked[0]
    )
    assert sorted(names(page)) == sorted(ranked)

    row(page, "garnet (tuned)").click()
    expect(link(page, "garnet (tuned) seed 11")).to_be_visible()
    page.get_by_role("tab", name="Artifacts").click()
    expect(page.get_by_text("samples.jpg").first).to_be_visible()


def test_the_order_and_the_numbers_outlast_a_reload_and_back(page, address):
    page.goto(address)
    assert_ranked(page)
    row(page, "garnet (tuned)").click()
    expect(link(page, "garnet (tuned) seed 11")).to_be_visible()
    page.go_back()
    assert_in_order(page)
    page.reload()
    assert_in_order(page)
    with page.expect_popup() as opened:
        link(page, "Ranking with all columns").click()
    assert_ranked(again := opened.value)
    again.get_by_role("button", name="Override saved view").click()
    expect(again).not_to_have_url(re.compile("viewStateShareKey"))
    again.reload()
    assert_ranked(again)


def test_a_run_on_the_benchmark_opens_it_in_the_order_of_the_terminal(page, tmp_path):
    [whole] = recorded_boards(tmp_path, None, benchmark="100-votes")
    record.add(Workspace.open(tmp_path), whole.best.results[-1])
    ranked = [each.label for each in whole.rows if each.rank][:8]  # those on the screen
    with serving(tmp_path) as address:
        page.goto(address)
        expect(row(page, ranked[0])).to_be_visible()
        page.reload()
        expect(row(page, ranked[0])).to_contain_text(f"{whole.best.means[whole.ranked_by]:.3f}")
        assert [name.split(" ", 2)[2] for name in names(page)[: len(ranked)]] == ranked


def test_an_experiment_of_the_list_leads_to_its_trials_and_why_one_is_passed_over(page, address):
    page.goto(address)
    link(page, "Experiments").first.click()
    page.get_by_role("link", name=re.compile("^Tuning")).click()
    with page.expect_popup() as opened:
        link(page, "Trials with all columns").click()
    opened.value.locator(".ag-row button[data-component-id*=runnamecellrenderer]").click()
    for text in ("★ 0.700 a trial 0", "† 0.900 a trial 1", "misses fd floor"):
        expect(opened.value.get_by_text(text).first).to_be_in_viewport()


def test_one_click_gives_the_table_the_samples_and_the_trade_off(page, address):
    page.goto(address)
    with page.expect_popup() as opened:
        link(page, "Samples and figures").click()
    frame = opened.value.frame_locator("iframe")
    expect(frame.locator(".brief td.method")).to_contain_text(RANKED)  # in this order
    for picture in (*(f"Samples of {name}" for name in RANKED), "Preference against quality"):
        assert frame.get_by_alt_text(picture).first.evaluate("image => image.naturalWidth") > 100


def test_another_gives_the_seeds_whose_charts_open_on_the_curves(page, address):
    page.goto(address)
    with page.expect_popup() as opened:
        link(page, "Seeds").click()
    seeds = opened.value
    expect(link(seeds, "garnet (tuned) seed 11")).to_be_visible()
    seeds.locator("label:has(input[value=CHART])").click()
    card = seeds.get_by_test_id("experiment-view-compare-runs-card").first
    expect(card).to_contain_text("win_rate")
    expect(seeds.locator(".scatterlayer .trace").nth(2)).to_be_attached()

"""`garbench ui`, in a real browser."""

import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
RANKED = ["garnet (tuned)", "garnet°", "gan2°", "fbgan°"]
WIDTH = 1366

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH"),
]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def address(official):
    command = [sys.executable, "-m", "garbench", "ui", "--no-browser", "--port", "0"]
    server = subprocess.Popen(
        [*command, "--workspace", official], stdout=subprocess.PIPE, text=True
    )
    yield server.stdout.readline().strip()
    server.terminate()
    server.communicate()


@pytest.fixture
def page(address):
    with sync_playwright() as playwright:
        # Nothing but the server under test resolves.
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[only_loopback])
        page = browser.new_page(viewport={"width": WIDTH, "height": 768})
        page.set_default_timeout(120_000)
        yield page


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def assert_ranked(page):
    for name in RANKED:
        expect(link(page, name)).to_be_visible()
    heights = [link(page, name).bounding_box()["y"] for name in (*RANKED, "fbgan (tuned)")]
    assert heights == sorted(heights)
    for text in ("win_rate", "0.800", "fd", "446.8"):
        expect(page.locator(".ag-root").get_by_text(text).first).to_be_attached()
    ranks = page.locator(".ag-cell[col-id*=rank]").filter(has_text=re.compile(r"\d"))
    ends = ([int(end) for end in text.split("–")] for text in ranks.all_inner_texts())
    shown = sorted((each[0], each[-1]) for each in ends)
    assert len(shown) >= len(RANKED)
    assert shown[:2] == [(1, 2), (1, 2)]
    assert all(low <= place <= high for place, (low, high) in enumerate(shown, 1))


def test_it_opens_on_the_ranked_methods_with_their_seeds_under_them(page, address):
    page.goto(address)
    assert_ranked(page)
    flag = page.get_by_text("collapsed").first.bounding_box()
    assert flag["x"] + flag["width"] < WIDTH
    expect(link(page, "garnet (tuned) seed 11")).to_have_count(0)
    page.locator(".ag-cell").filter(has=link(page, "garnet (tuned)")).get_by_role(
        "button"
    ).first.click()
    expect(link(page, "garnet (tuned) seed 11")).to_be_visible()


def test_one_click_gives_the_table_the_samples_and_the_trade_off(page, address):
    page.goto(address)
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open the leaderboard").click()
    frame = opened.value.frame_locator("iframe")
    expect(frame.locator(".brief td.method")).to_contain_text(RANKED)  # in this order
    for picture in (*(f"Samples of {name}" for name in RANKED), "Preference against quality"):
        assert frame.get_by_alt_text(picture).evaluate("image => image.naturalWidth") > 100


def test_a_board_from_the_list_opens_ranked_and_its_charts_on_the_curves(page, address):
    page.goto(address.partition("#")[0] + "#/experiments")
    link(page, "utzap · open · quick · official v1").click()
    assert_ranked(page)
    page.locator("label:has(input[value=CHART])").click()
    expect(page.get_by_test_id("experiment-view-compare-runs-card").first).to_contain_text(
        "win_rate"
    )
    expect(page.locator(".scatterlayer .trace").nth(3)).to_be_attached()


def test_any_other_server_gets_the_same_view_from_the_address(page, address):
    page.route(
        "**/?plain",
        lambda route: route.fulfill(
            response=route.fetch(url=route.request.url.replace("?plain", "static-files/index.html"))
        ),
    )
    page.goto(address.replace("#", "?plain#") + "&viewStateShareKey=garbench")
    assert_ranked(page)

"""`garbench collect` in a real browser. Every vote here is scripted."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import Error, expect, sync_playwright

from garbench.storage.files import lock_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUESTION = "Which is <b>brighter</b>?"
BRIGHTER = """() => {
  const shade = (image) => {
    const canvas = new OffscreenCanvas(16, 16).getContext("2d");
    canvas.drawImage(image, 0, 0);
    return canvas.getImageData(8, 8, 1, 1).data[0];
  };
  return shade(document.images[0]) > shade(document.images[1]) ? "ArrowLeft" : "ArrowRight";
}"""

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH"),
]
expect.set_options(timeout=60_000)


class Server:
    def __init__(self, photos):
        self.photos, self.file, self.port = photos, photos.with_name("votes.csv"), "0"

    def start(self, *more):
        command = [sys.executable, "-m", "garbench", "collect", self.photos, "--out", self.file]
        command += ["--no-browser", "--port", self.port, *more]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        self.port = self.address.rstrip("/").rpartition(":")[2]

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def server(photos):
    (server := Server(photos)).start("--question", QUESTION)
    yield server
    server.kill()


@pytest.fixture
def tab(server):
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[only_loopback])

        def tab(name, width=1366, height=700, **device):
            page = browser.new_page(viewport={"width": width, "height": height}, **device)
            page.goto(server.address)
            expect(page.get_by_label("Your name")).to_be_focused()
            page.keyboard.type(name)
            page.keyboard.press("Enter")
            return ready(page)

        yield tab


def ready(page):
    page.wait_for_selector("#voting[aria-busy=false]")
    return page


def choices(server):
    return pd.read_csv(server.file)["choice"].tolist()


def vote(page):
    page.keyboard.press(ready(page).evaluate(BRIGHTER))


def test_from_a_bare_folder_through_a_kill_to_a_board(cli, server, tab, tmp_path):
    tabs = [tab(f"voter {number}") for number in range(3)]
    for turn in range(16):
        if turn == 8:
            [ready(page) for page in tabs]
            server.kill()
        for page in tabs:
            vote(page)
        if turn == 8:
            expect(tabs[0].get_by_role("alert")).to_contain_text("nothing is lost")
            server.start()
    for page in tabs:
        expect(ready(page).get_by_role("status")).to_contain_text(": 16 votes")
    votes = pd.read_csv(server.file)
    assert (len(votes), votes["ballot"].nunique()) == (48, 48)
    left, right = (votes[side].str.removesuffix(".png").astype(int) for side in ("left", "right"))
    assert ((left > right) == (votes["choice"] == "left")).all()
    task = "--dataset", server.photos, "--comparisons", server.file, "--preset", "smoke"
    ended = cli("run", *task, "--steps", "2", "--workspace", tmp_path / "w", "--format", "json")
    assert ended.rows["garnet"]["board"]["facts"]["comparisons"] == 48


def test_on_a_phone_it_ties_skips_undoes_and_keeps_text_as_text(server, tab):
    page = tab("<i>me</i>", width=320)
    expect(page.get_by_role("heading", name=QUESTION)).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    for key in ("ArrowDown", "ArrowUp"):
        ready(page).keyboard.press(key)
    shown = ready(page).locator("img").first.get_attribute("src")
    page.get_by_role("button", name="Left").click()
    ready(page).reload()
    ready(page).keyboard.press("u")
    expect(ready(page).get_by_role("status")).to_have_text("<i>me</i>: 1 vote")
    assert page.locator("img").first.get_attribute("src") == shown
    assert choices(server) == ["tie", "skip"]


def test_only_a_pair_that_was_seen_gets_a_vote(server, tab):
    page = tab("me", has_touch=True)
    # The test runs the page's clock, so that a slow machine cannot stretch a double click.
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    left = page.get_by_role("button", name="Left")
    box = left.bounding_box()
    spot = box["x"] + 50, box["y"] + 50

    def after(milliseconds):
        page.wait_for_selector("#voting:not(.loading)")
        page.clock.run_for(milliseconds)

    twice = [
        lambda: page.mouse.click(*spot),
        lambda: page.touchscreen.tap(*spot),
        lambda: page.keyboard.press("ArrowLeft"),
    ]
    for count, press in enumerate(twice, 1):
        press()
        after(300)
        press()
        after(1000)
        page.keyboard.press("Space")
        page.keyboard.press("Enter")
        after(1000)
        assert choices(server) == ["left"] * count
    left.focus()
    for _ in range(4):
        page.keyboard.down("Enter")
        after(1000)
    assert choices(server) == ["left"] * 4


def test_a_waiting_vote_outlives_a_new_photo_but_not_a_new_question(server, tab):
    def press_while_restarting(key, *flags):
        ready(page)
        server.kill()
        page.keyboard.press(key)
        Image.new("L", (16, 16), 9).save(server.photos / f"new-{key}.png")
        server.start(*flags)
        return ready(page).get_by_role("alert")

    (page := tab("me")).keyboard.press("ArrowLeft")
    expect(press_while_restarting("ArrowRight")).to_be_empty()
    assert choices(server) == ["left", "right"]
    for _ in range(2):
        ready(page).keyboard.press("u")
    expect(ready(page).get_by_role("alert")).to_be_empty()
    assert choices(server) == []
    alert = press_while_restarting("ArrowLeft", "--question", "Which is darker?")
    expect(alert).to_have_text("The question has changed, so that vote was not counted.")
    expect(page.get_by_role("heading", name="Which is darker?")).to_be_visible()
    assert choices(server) == []


def test_it_says_why_it_cannot_show_a_photo_and_then_goes_on(server, tab):
    page, away = tab("me"), server.photos.with_name("away")
    server.photos.rename(away)
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("alert")).to_contain_text("photos is gone")
    whole = {path: path.read_bytes() for path in away.iterdir()}
    away.rename(server.photos)
    expect(ready(page).get_by_role("status")).to_have_text("me: 1 vote")
    for path, content in whole.items():
        (server.photos / path.name).write_bytes(content[:50])
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("Cannot read the image")
    for path, content in list(whole.items())[:50]:
        (server.photos / path.name).write_bytes(content)
    ready(page).keyboard.press("ArrowRight")
    expect(ready(page).get_by_role("status")).to_have_text("me: 2 votes")


def test_the_pictures_fill_a_phone_either_way_up(tab):
    for width, height, least in ((390, 844, 320), (390, 664, 230), (844, 390, 200)):
        page = tab("me", width, height, is_mobile=True, has_touch=True)
        assert min(image.bounding_box()["width"] for image in page.locator("img").all()) > least
        size = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
        assert page.evaluate(size) == [width, height]


def after_a_tie(tab):
    """The page, and the pair that it then shows."""
    (page := tab("me")).keyboard.press("ArrowDown")
    return ready(page), page.locator("img").first.get_attribute("src")


def test_undo_is_taken_at_once_after_a_vote(server, tab):
    page, shown = after_a_tie(tab)
    page.clock.install(time=0)
    page.clock.pause_at(3600)

    def after_a_glance():
        page.wait_for_selector("#voting:not(.loading)")
        page.clock.run_for(600)
        return choices(server), page.locator("img").first.get_attribute("src")

    with lock_for(server.file):  # so the vote is still being saved
        page.keyboard.press("ArrowLeft")
        page.keyboard.press("u")
    assert after_a_glance() == (["tie"], shown)
    ready(page).keyboard.press("ArrowLeft")
    expect(page.get_by_role("status")).to_have_text("me: 2 votes")
    page.get_by_role("button", name="Undo").dblclick()
    after_a_glance()
    assert after_a_glance() == (["tie"], shown)


def test_undo_after_a_reload_during_a_save_takes_that_vote(server, tab):
    page, shown = after_a_tie(tab)
    with lock_for(server.file):
        page.keyboard.press("ArrowLeft")
        page.reload()
    ready(page).keyboard.press("u")
    assert ready(page).locator("img").first.get_attribute("src") == shown
    assert choices(server) == ["tie"]
    for _ in range(2):
        ready(page).keyboard.press("u")
    expect(page.get_by_role("alert")).to_have_text("There is no vote to undo.")


def test_a_waiting_vote_outlives_a_reload_while_the_server_is_away(server, tab):
    page, _ = after_a_tie(tab)
    server.kill()
    page.keyboard.press("ArrowRight")
    with pytest.raises(Error, match="ERR_CONNECTION_REFUSED"):
        page.reload()
    server.start()
    page.goto(server.address)
    expect(ready(page).get_by_role("status")).to_have_text("me: 2 votes")
    assert choices(server) == ["tie", "right"]


def test_a_vote_waits_for_a_file_that_was_moved_and_leaves_its_permissions(server, tab):
    page, _ = after_a_tie(tab)
    server.file.chmod(0o600)
    moved = server.file.rename(server.file.with_name("moved.csv"))
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("alert")).to_contain_text("votes.csv is gone")
    assert not server.file.exists()
    moved.rename(server.file)
    expect(ready(page).get_by_role("status")).to_have_text("me: 2 votes")
    assert (choices(server), server.file.stat().st_mode & 0o777) == (["tie", "left"], 0o600)

"""`garbench collect` in a real browser. Every vote here is scripted."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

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
        context = browser.new_context()

        def tab(name, width=1366):
            page = context.new_page()
            page.set_viewport_size({"width": width, "height": 700})
            page.goto(server.address)
            expect(page.get_by_label("Your name")).to_be_focused()
            page.keyboard.type(name)
            page.keyboard.press("Enter")
            return ready(page)

        yield tab


def ready(page):
    page.wait_for_selector("#voting[aria-busy=false]")
    return page


def vote(page):
    page.keyboard.press(ready(page).evaluate(BRIGHTER))


def test_from_a_bare_folder_through_a_kill_to_a_board(cli, server, tab, tmp_path):
    tabs = tab("first"), tab("second")
    for turn in range(100):
        if turn == 50:
            [ready(page) for page in tabs]
            server.kill()
        for page in tabs:
            vote(page)
        if turn == 50:
            expect(tabs[0].get_by_role("alert")).to_contain_text("nothing is lost")
            server.start()
    for page in tabs:
        expect(ready(page).get_by_role("status")).to_contain_text(": 100 votes")
    votes = pd.read_csv(server.file)
    assert (len(votes), votes["ballot"].nunique()) == (200, 200)
    left, right = (votes[side].str.removesuffix(".png").astype(int) for side in ("left", "right"))
    assert ((left > right) == (votes["choice"] == "left")).all()
    task = "--dataset", server.photos, "--comparisons", server.file, "--preset", "smoke"
    ended = cli("run", *task, "--steps", "2", "--workspace", tmp_path / "w", "--format", "json")
    assert ended.rows["garnet"]["board"]["facts"]["comparisons"] == 200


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
    assert pd.read_csv(server.file)["choice"].tolist() == ["tie", "skip"]

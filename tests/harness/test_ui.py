import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
def test_ui_opens_the_runs_table_in_a_real_browser(workspace, tmp_path):
    command = [sys.executable, "-m", "garbench", "ui", "--no-browser", "--port", "0"]
    server = subprocess.Popen(
        [*command, "--workspace", workspace], stdout=subprocess.PIPE, text=True
    )
    try:
        url = server.stdout.readline().strip()
        with sync_playwright() as playwright:
            # Nothing but the server under test resolves.
            only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[only_loopback])
            page = browser.new_page(viewport={"width": 1500, "height": 700})
            page.goto(url, timeout=120_000)
            for name in ("garnet seed 0", "fbgan seed 0", "real-top"):
                expect(page.get_by_role("link", name=name).first).to_be_visible(timeout=120_000)
            page.screenshot(path=os.environ.get("GARBENCH_SCREENSHOT", tmp_path / "ui.png"))
    finally:
        server.terminate()
        server.communicate()

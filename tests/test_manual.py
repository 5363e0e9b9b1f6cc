"""The manual is short, its generated parts are current, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
GENERATE = runpy.run_path(str(ROOT / "docs" / "generate.py"))
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("reports/**/README.md")]


@pytest.mark.parametrize("page", GENERATE["PAGES"])
def test_generated_parts_are_current(page):
    text = (ROOT / page).read_text("utf-8")
    assert GENERATE["PART"].search(text)
    assert text == GENERATE["current"](page), "Run `python docs/generate.py`."


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_manual_stays_short():
    pages = {ROOT / "README.md", *ROOT.glob("docs/*.md")} - {ROOT / "docs" / "options.md"}
    words = [word for page in pages for word in page.read_text("utf-8").split()]
    assert sum(any(map(str.isalnum, word)) for word in words) <= 17_000  # a table's rules are none

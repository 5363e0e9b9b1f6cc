import re
from pathlib import Path

import pytest


@pytest.fixture
def example(workspace, tmp_path, monkeypatch):
    """Gives a page's code blocks, to run beside a finished workspace."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GARBENCH_WORKSPACE", str(workspace))

    def blocks(page, language):
        text = (Path(__file__).parents[2] / page).read_text("utf-8")
        return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)

    return blocks

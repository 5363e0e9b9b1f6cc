from collections.abc import Callable
from pathlib import Path

import pytest

from garbench_builtin.datasets.sheets.names import Names
from garbench_builtin.datasets.sheets.options import SheetOptions
from garbench_builtin.datasets.sheets.sheet import Sheet, read_sheet

IMAGES = ("a.png", "b.png", "café.jpg", "sub/d e.png")


@pytest.fixture
def read(tmp_path: Path) -> Callable[..., Sheet]:
    """Read a sheet's content, about `IMAGES` unless told otherwise."""

    def read(content: str | bytes, images=IMAGES, **options) -> Sheet:
        path = tmp_path / "votes.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sheet(path, Names(images, "photos"), SheetOptions(**options))

    return read

import pytest
from PIL import Image


@pytest.fixture
def photos(tmp_path):
    """A hundred squares, each as bright as its name says."""
    (folder := tmp_path / "photos").mkdir()
    for shade in range(50, 250, 2):
        square = Image.new("L", (16, 16))
        square.paste(shade, (4, 4, 11 + shade % 3, 11 + shade % 5))
        square.save(folder / f"{shade}.png")
    return folder

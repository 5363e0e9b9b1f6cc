"""Opens the pictures that a result carries."""

import base64
import io
import math

from PIL import Image

from garbench.results import Thumbnails

MOST_PIXELS = 25_000_000


def unpack(thumbnails: Thumbnails) -> list[Image.Image]:
    """Raises `ValueError` unless they are what they say."""
    columns, rows = thumbnails.columns, math.ceil(thumbnails.count / thumbnails.columns)
    try:
        sheet = Image.open(io.BytesIO(base64.b64decode(thumbnails.jpeg)), formats=["JPEG"])
        if sheet.width % columns or sheet.height % rows or math.prod(sheet.size) > MOST_PIXELS:
            raise ValueError("a picture has the wrong size")
        colours = sheet.convert("RGB")
    except (OSError, Image.DecompressionBombError):
        raise ValueError("a picture is damaged") from None
    width, height = sheet.width // columns, sheet.height // rows
    corners = [(i % columns * width, i // columns * height) for i in range(thumbnails.count)]
    return [colours.crop((x, y, x + width, y + height)) for x, y in corners]

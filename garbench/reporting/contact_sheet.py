"""Captioned rows of images, as one picture."""

from collections.abc import Mapping
from pathlib import Path

from PIL import Image, ImageDraw
from torch import Tensor

from garbench.core.errors import writing_to
from garbench.core.images import encoded, to_picture
from garbench.storage.files import write_bytes

TILE, GAP, CAPTION = 96, 4, 22  # in pixels
FEWEST_COLUMNS = 4  # leaves room for a caption


def save_contact_sheet(rows: Mapping[str, Tensor], path: Path) -> None:
    """Save rows of uint8 images as a PNG, enlarged unsmoothed to show what a network gets."""
    columns = max(FEWEST_COLUMNS, *map(len, rows.values()))
    size = columns * (TILE + GAP) + GAP, len(rows) * (CAPTION + TILE) + GAP
    sheet = Image.new("RGB", size, "gainsboro")
    for row, (caption, images) in enumerate(rows.items()):
        top = row * (CAPTION + TILE)
        ImageDraw.Draw(sheet).text((GAP, top + GAP), caption, "black", font_size=14)
        for column, image in enumerate(images):
            height, width = (
                max(1, side * TILE // max(image.shape[1:])) for side in image.shape[1:]
            )
            tile = to_picture(image).resize((width, height), Image.Resampling.NEAREST)
            sheet.paste(tile, (GAP + column * (TILE + GAP), top + CAPTION))
    with writing_to(path):
        write_bytes(path, encoded(sheet))

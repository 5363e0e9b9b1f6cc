"""A few images as one picture: a JPEG that travels inside a result, or a job's lossless grid."""

import base64
import io
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from garbench.core.images import encoded, tiled, to_picture
from garbench.storage.files import write_bytes
from garbench.storage.results import Thumbnails

MOST_PIXELS = 25_000_000
GRID_COLUMNS, GREY = 16, 128


def pack(images: Tensor, columns: int) -> Thumbnails:
    sheet = to_picture(tiled(images, columns, blank=255))
    # Full colour resolution: at 32 px a strap is one pixel wide. With `optimize`, noise would
    # overflow Pillow's buffer.
    jpeg = encoded(sheet, "JPEG", quality=92, subsampling=0)
    return Thumbnails(jpeg=base64.b64encode(jpeg).decode(), count=len(images), columns=columns)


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


def as_tensor(thumbnails: Thumbnails) -> Tensor:
    """uint8, in three colours."""
    return torch.from_numpy(np.stack([*map(np.asarray, unpack(thumbnails))])).movedim(3, 1)


def without_copies(thumbnails: Thumbnails) -> Thumbnails:
    """With a grey tile in the place of each."""
    images = as_tensor(thumbnails)
    images[[n in (thumbnails.copies or ()) for n in range(len(images))]] = GREY
    return pack(images, thumbnails.columns).model_copy(update={"copies": []})


def spaced(thumbnails: Thumbnails) -> Thumbnails:
    """With white between them, or pictures that fill their frames would run together."""
    return pack(F.pad(as_tensor(thumbnails), (1, 1, 1, 1), value=255), thumbnails.columns)


def save_grid(blocks: Sequence[Tensor], path: Path) -> None:
    """The first images of each block of uint8 images, one block under another, unpicked."""
    framed = (F.pad(block[: 4 * GRID_COLUMNS], (1, 1, 1, 1), value=GREY) for block in blocks)
    sheet = torch.cat([tiled(block, GRID_COLUMNS, GREY) for block in framed], 1)
    write_bytes(path, encoded(to_picture(sheet)))

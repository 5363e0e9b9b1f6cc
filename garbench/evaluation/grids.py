"""Pictures of samples."""

import io
from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from garbench.storage.files import write_bytes

GRID = "samples.png"
COLUMNS, ROWS = 16, 4


def to_picture(image: Tensor) -> Image.Image:
    """One uint8 image, C×H×W."""
    return Image.fromarray(image.permute(1, 2, 0).squeeze(2).contiguous().numpy())


def save_grid(blocks: Sequence[Tensor], path: Path) -> None:
    """The first images of each block of uint8 images, one block under another, unpicked."""
    buffer = io.BytesIO()
    to_picture(torch.cat([_tiled(block[: COLUMNS * ROWS]) for block in blocks], 1)).save(
        buffer, "PNG"
    )
    write_bytes(path, buffer.getvalue())


def _tiled(images: Tensor) -> Tensor:
    blanks = -len(images) % COLUMNS
    framed = F.pad(images, (1, 1, 1, 1, 0, 0, 0, blanks), value=128)
    rows: Tensor = framed.unflatten(0, (-1, COLUMNS))
    return rows.permute(2, 0, 3, 1, 4).flatten(3).flatten(1, 2)

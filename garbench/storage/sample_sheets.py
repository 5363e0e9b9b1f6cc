"""A submission's samples, without loss: a zip file with one PNG sheet for each run."""

import io
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from garbench.core.errors import InputError, describe
from garbench.core.images import Shape, encoded, tiled, to_picture
from garbench.storage.files import importing, write_bytes

COLUMNS = 50


def sheets_beside(results: Path) -> Path:
    return results.with_suffix(".samples.zip")


def write_sheets(path: Path, samples: Mapping[str, Tensor]) -> None:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for key, images in samples.items():
            archive.writestr(f"{key}.png", encoded(to_picture(tiled(images, COLUMNS, blank=0))))
    write_bytes(path, content.getvalue())


def read_sheet(path: Path, key: str, count: int, shape: Shape) -> Tensor:
    """A run's `count` uint8 images."""
    channels, height, width = shape
    rows = math.ceil(count / COLUMNS)
    size = COLUMNS * width, rows * height
    with importing(path):
        try:
            with zipfile.ZipFile(path) as archive, archive.open(f"{key}.png") as file:
                sheet = Image.open(file, formats=["PNG"])
                if (sheet.size, len(sheet.getbands())) != (size, channels):
                    raise InputError(f"it is no sheet of {count:,} images of the task's size")
                pixels = torch.from_numpy(np.array(sheet, dtype=np.uint8))
        except Exception as error:  # zipfile, zlib and Pillow each raise kinds of their own
            raise InputError(f"Cannot read the run {key} in {path}: {describe(error)}.") from None
    tiles = pixels.view(rows, height, COLUMNS, width, channels).permute(0, 2, 4, 1, 3)
    return tiles.flatten(0, 1)[:count].contiguous()

"""A submission's samples, without loss: a zip file with a PNG sheet, or the codes, of each run."""

import io
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from PIL import Image
from torch import Tensor

from garbench.core.errors import InputError, describe
from garbench.core.images import Shape, encoded, tiled, to_picture
from garbench.storage.files import importing, write_bytes

COLUMNS = 50


class Codes(NamedTuple):
    """A base's, which take a twentieth of the room of their pictures."""

    codes: Tensor
    order: Tensor
    """In which they were measured. Another machine may round a pixel otherwise, and so differ."""


def sheets_beside(results: Path) -> Path:
    return results.with_suffix(".samples.zip")


def write_sheets(path: Path, samples: Mapping[str, Tensor | Codes]) -> None:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for key, own in samples.items():
            if isinstance(own, Codes):
                archive.writestr(f"{key}.safetensors", safetensors.torch.save(own._asdict()))
            else:
                archive.writestr(f"{key}.png", encoded(to_picture(tiled(own, COLUMNS, blank=0))))
    write_bytes(path, content.getvalue())


def read_sheet(
    path: Path, key: str, count: int, shape: Shape, code_size: int = 0
) -> Tensor | Codes:
    """A run's `count` uint8 images, or their codes."""
    with importing(path):
        try:
            with zipfile.ZipFile(path) as archive:
                if code_size and (name := f"{key}.safetensors") in archive.namelist():
                    with archive.open(name) as file:
                        return _codes(
                            file.read(count * (4 * code_size + 8) + 1024), count, code_size
                        )
                with archive.open(f"{key}.png") as file:
                    return _tiles(Image.open(file, formats=["PNG"]), count, shape)
        except Exception as error:  # zipfile, zlib and Pillow each raise kinds of their own
            raise InputError(f"Cannot read the run {key} in {path}: {describe(error)}.") from None


def _codes(content: bytes, count: int, code_size: int) -> Codes:
    codes, order = Codes(**safetensors.torch.load(content))
    if codes.shape != (count, code_size) or not codes.isfinite().all():
        raise InputError(f"it does not hold {count:,} finite codes of the base's size")
    if not order.sort().values.equal(torch.arange(count)):
        raise InputError("its order does not name each code once")
    return Codes(codes.float(), order)


def _tiles(sheet: Image.Image, count: int, shape: Shape) -> Tensor:
    (channels, height, width), rows = shape, math.ceil(count / COLUMNS)
    if (sheet.size, len(sheet.getbands())) != ((COLUMNS * width, rows * height), channels):
        raise InputError(f"it is no sheet of {count:,} images of the task's size")
    pixels = torch.from_numpy(np.array(sheet, dtype=np.uint8))
    tiles = pixels.view(rows, height, COLUMNS, width, channels).permute(0, 2, 4, 1, 3)
    return tiles.flatten(0, 1)[:count].contiguous()

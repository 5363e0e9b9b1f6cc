"""Decoding image files, once."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from garbench.errors import InputError
from garbench.images import Shape
from garbench.storage.digest import digest
from garbench.storage.files import cached_tensor


def read_images(
    paths: Sequence[Path], shape: Shape, *, crop: float = 1.0, cache: Path | None = None
) -> Tensor:
    """Decode files to uint8 images of one shape, padded with white to keep their proportions.

    `crop` keeps that central fraction of each side. With a `cache` folder, the same files are
    decoded only once.
    """

    def decode_all() -> Tensor:
        return torch.stack([_decode(path, shape, crop) for path in paths])

    if cache is None:
        return decode_all()
    stamps = [(str(path), (stat := path.stat()).st_size, stat.st_mtime_ns) for path in paths]
    return cached_tensor(cache / f"images-{digest(stamps, shape, crop)}.safetensors", decode_all)


def _decode(path: Path, shape: Shape, crop: float) -> Tensor:
    try:
        with Image.open(path) as file:
            image = file.convert("RGB" if shape.channels == 3 else "L")
    except OSError as error:
        raise InputError(f"Cannot read the image {path}: {error}") from error
    x, y = (round(side * (1 - crop) / 2) for side in image.size)
    image = image.crop((x, y, image.width - x, image.height - y))
    image = ImageOps.pad(image, (shape.width, shape.height), color="white")
    return torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1)

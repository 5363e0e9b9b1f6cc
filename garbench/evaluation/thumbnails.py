"""A few images as one small JPEG, which travels inside a result."""

import base64
import io

import torch.nn.functional as F
from torch import Tensor

from garbench.evaluation.grids import to_picture
from garbench.results import Thumbnails


def pack(images: Tensor, columns: int) -> Thumbnails:
    padded = F.pad(images, (0, 0, 0, 0, 0, 0, 0, -len(images) % columns), value=255)
    tiled = padded.unflatten(0, (-1, columns)).permute(2, 0, 3, 1, 4).flatten(3).flatten(1, 2)
    file = io.BytesIO()
    # Full colour resolution: at 32 px a strap is one pixel wide.
    to_picture(tiled).save(file, "JPEG", quality=92, subsampling=0, optimize=True)
    jpeg = base64.b64encode(file.getvalue()).decode()
    return Thumbnails(jpeg=jpeg, count=len(images), columns=columns)

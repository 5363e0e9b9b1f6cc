"""Judges, one by one, whether the pictures that may leave the workspace copy real ones."""

import torch
import torch.nn.functional as F
from torch import Tensor

from garbench.storage.results import SamplePreview, Thumbnails
from garbench.storage.thumbnails import as_tensor

AROUND, COARSE = 16, 8  # the real images that a picture is compared with; the side that finds them
# A copy's distance to its original, as a share of that to the others around it. If most of those
# are the same picture, as with one that a model learned by heart, the share of a typical distance.
OF_AROUND, OF_TYPICAL = 0.4, 0.1


def screened(preview: SamplePreview, originals: Tensor | None) -> SamplePreview:
    """With the copies in its sheets noted. It judges the very pixels that would be shown."""
    sheets = {k: v for k, v in preview if k in ("samples", "axis") and v and v.copies is None}
    if originals is None or not sheets:
        return preview
    images = torch.cat([as_tensor(sheet) for sheet in sheets.values()])[:, : originals.shape[1]]
    found = are_copies(images, originals).split([sheet.count for sheet in sheets.values()])
    for (name, sheet), copies in zip(sheets.items(), found, strict=True):
        sheets[name] = Thumbnails(**dict(sheet) | {"copies": copies.nonzero()[:, 0].tolist()})
    return preview.model_copy(update=sheets)


def are_copies(images: Tensor, originals: Tensor) -> Tensor:
    """Of uint8 images, also if they are mirrored, moved by a pixel, or a little noisy."""
    if not len(originals):
        return torch.zeros(len(images), dtype=torch.bool)
    library, found = torch.cat([_coarse(each) for each in originals.split(2048)]), []
    for batch in torch.cat([images, images.flip(3), images.flip(2)]).split(16):
        apart = torch.cdist(_coarse(batch), library)
        around = apart.topk(min(AROUND, len(library)), largest=False).indices
        distances = _apart(batch, originals[around]).sort(1).values
        typical = _apart(batch, originals[apart.median(1).indices, None])[:, 0]
        repeated = distances.median(1).values <= OF_TYPICAL * typical
        found.append(repeated | (distances[:, 0] <= OF_AROUND * distances[:, 1:].mean(1)))
    return torch.cat(found).view(3, -1).any(0)


def _coarse(images: Tensor) -> Tensor:
    return F.interpolate(images.float(), COARSE, mode="bilinear", antialias=True).flatten(1)


def _apart(images: Tensor, others: Tensor) -> Tensor:
    """From each of N images to its own K others, blurred, at the best shift of a pixel."""
    own = F.avg_pool2d(images.float(), 3, 1)[:, None, :, 1:-1, 1:-1]
    theirs = F.avg_pool2d(others.flatten(1, 2).float(), 3, 1).unflatten(1, others.shape[1:3])
    height, width = own.shape[3:]
    windows = (theirs[..., y : y + height, x : x + width] for y in range(3) for x in range(3))
    return torch.stack([(own - each).flatten(2).norm(dim=2) for each in windows]).amin(0)

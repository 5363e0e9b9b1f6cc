"""A sheet of samples as one JPEG."""

import torch

from garbench.storage.thumbnails import as_tensor, pack


def test_a_sheet_of_noise_can_be_packed():
    rng = torch.Generator().manual_seed(0)
    images = torch.randint(256, (32, 3, 64, 64), generator=rng, dtype=torch.uint8)
    assert (as_tensor(pack(images, columns=16)).float() - images).abs().mean() < 10

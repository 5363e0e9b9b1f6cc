"""Draws the base's pool of samples, as a method that changes nothing would draw them."""

import torch
from torch import Tensor

from garbench.core.digest import digest
from garbench.core.images import to_uint8
from garbench.core.layout import moved
from garbench.core.seeding import generator_for
from garbench.interfaces.base import Base
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.storage.files import cached_tensor
from garbench.storage.keys.versions import raised
from garbench.storage.workspace import Workspace


def base_samples(
    frozen: FrozenNetwork[Base],
    count: int,
    device: torch.device,
    workspace: Workspace | None,
    rows: Tensor | None = None,
) -> Tensor:
    """uint8 images: so many, or only these rows of them. With a workspace, they are drawn once."""

    @torch.no_grad()
    def draw() -> Tensor:
        base, rng = moved(frozen.network, device), generator_for("base samples")
        noise = torch.randn(count, base.code_size, generator=rng)[... if rows is None else rows]
        codes = (base.as_images(base.generate(each.to(device))) for each in noise.split(256))
        try:
            return torch.cat([to_uint8(base.decode(base.as_codes(each))).cpu() for each in codes])
        finally:
            base.cpu()

    if workspace is None:
        return draw()
    key = digest("samples", count, *([] if rows is None else [rows]), *raised("protocol"))
    return cached_tensor(workspace.measured(frozen.identity) / f"{key}.safetensors", draw)

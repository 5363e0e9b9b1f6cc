"""Draws the base's pool of samples, as a method that changes nothing would draw them."""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from garbench.core.digest import digest
from garbench.core.errors import InputError
from garbench.core.images import room_for, to_uint8
from garbench.core.layout import moved
from garbench.core.seeding import generator_for
from garbench.interfaces.base import Base
from garbench.interfaces.prompts import cycled
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.protocol.rankers import Track, unseen
from garbench.storage.files import cached_tensor
from garbench.storage.keys.versions import raised
from garbench.storage.workspace import Workspace


def base_samples(
    frozen: FrozenNetwork[Base],
    count: int,
    device: torch.device,
    workspace: Workspace | None,
    rows: Tensor | None = None,
    track: Track = unseen,
) -> Tensor:
    """uint8 images: so many, or only these ascending rows of them. More begin with the same.

    A workspace keeps each whole batch, so an interruption loses little.
    """
    first = [] if frozen.asked is None else [int(frozen.asked[0])]  # no two parts share their noise
    base, rng = frozen.network, generator_for("base samples", *first)
    rows = torch.arange(count) if rows is None else rows
    images, size = room_for(len(rows), base.shape), 2 * base.batch_size

    @torch.no_grad()
    def draw(noise: Tensor) -> Tensor:
        codes = base.as_images(moved(base, device).generate(noise.to(device)))
        if (drawn := base.decode(base.as_codes(codes))).isnan().any():
            raise InputError(f"The base ({base.name}) draws NaN in place of images.")
        return to_uint8(drawn).cpu()

    try:
        for start in track(range(0, int(rows[-1]) + 1, size), "the base's samples"):
            noise = torch.randn(size, base.code_size, generator=rng)[: count - start]
            if base.prompts and frozen.asked is not None:
                noise = base.prompts.write(noise, cycled(frozen.asked, count)[start : start + size])
            wanted = (rows >= start) & (rows < start + size)
            file = workspace and _batch_file(frozen, workspace, start, count)
            if file and (len(rows) == count or file.exists()):
                images[wanted] = cached_tensor(file, partial(draw, noise))[rows[wanted] - start]
            elif wanted.any():
                images[wanted] = draw(noise[rows[wanted] - start])
    finally:
        base.cpu()
    return images


def are_stored(frozen: FrozenNetwork[Base], count: int, workspace: Workspace) -> bool:
    starts = range(0, count, 2 * frozen.network.batch_size)
    return all(_batch_file(frozen, workspace, start, count).exists() for start in starts)


def _batch_file(frozen: FrozenNetwork[Base], workspace: Workspace, start: int, count: int) -> Path:
    size = min(2 * frozen.network.batch_size, count - start)
    prompts = [] if frozen.asked is None else [cycled(frozen.asked, start + size)]
    key = digest("samples", start, size, *prompts, *raised("protocol"))
    return workspace.measured(frozen.identity) / f"{key}.safetensors"

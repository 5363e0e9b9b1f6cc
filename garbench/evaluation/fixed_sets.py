"""Rows made of images that no method here generated: the reference rows, and external samples."""

from collections.abc import Mapping
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from garbench.evaluation.evaluation import Samples
from garbench.evaluation.grids import GRID, save_grid
from garbench.evaluation.stored import measure_all, portraits_of
from garbench.protocol.bench import Bench
from garbench.results import Result
from garbench.storage.digest import digest
from garbench.storage.workspace import Workspace

ByCondition = Mapping[int | None, Tensor]


def reference_rows(bench: Bench, workspace: Workspace, device: torch.device) -> list[Result]:
    yardstick = bench.yardstick
    real = yardstick.real.images
    sets = {
        "real": dict.fromkeys(yardstick.conditions, real),
        "real-top": yardstick.real_top,
        "real-blurred": dict.fromkeys(yardstick.conditions, blurred(real)),
    }
    return [
        measure_fixed(name, "reference", images, bench, workspace, device)
        for name, images in sets.items()
    ]


def measure_fixed(
    name: str,
    kind: Literal["reference", "external"],
    images: ByCondition,
    bench: Bench,
    workspace: Workspace,
    device: torch.device,
) -> Result:
    content = digest(list(images.values()))
    key = digest(name, kind, content)
    count = min(map(len, images.values()))
    samples = Samples(bench.yardstick, lambda _, condition: images[condition], count, device)
    if not (workspace.job(key) / GRID).exists():
        save_grid(list(images.values()), workspace.job(key) / GRID)
    return Result(
        key=key,
        board=bench.board,
        kind=kind,
        method=name,
        code=content,
        samples=count,
        measurements=measure_all(samples, content, workspace.job(key)),
        portraits=portraits_of(samples, content, workspace.job(key)),
    )


def blurred(images: Tensor) -> Tensor:
    """Shrunk to a quarter of each side, and enlarged again."""
    small = F.interpolate(images.float(), scale_factor=0.25, mode="bilinear", antialias=True)
    return F.interpolate(small, images.shape[2:], mode="bilinear").round().to(torch.uint8)

"""Rows made of images that no method here generated: the reference rows, and external samples."""

from collections.abc import Mapping
from typing import Literal

import torch
from torch import Tensor

from garbench.core.digest import digest
from garbench.evaluation.ceiling import ceiling
from garbench.evaluation.control_images import blurred
from garbench.evaluation.prepared_task import PreparedTask
from garbench.evaluation.samples import Samples
from garbench.evaluation.stored import measure_all, previews_of
from garbench.storage.results import Result
from garbench.storage.rules import BLURRED, CEILING, SHARP, WIN_RATE
from garbench.storage.thumbnails import save_grid
from garbench.storage.workspace import GRID, Workspace

ByCondition = Mapping[int | None, Tensor]


def reference_rows(
    prepared: PreparedTask, workspace: Workspace, device: torch.device
) -> list[Result]:
    setup = prepared.setup
    real = setup.real.images
    sets = {
        SHARP: dict.fromkeys(setup.conditions, real),
        "real-top": setup.real_top,
        BLURRED: dict.fromkeys(setup.conditions, blurred(real)),
    }
    if setup.base and prepared.board.sort_by == WIN_RATE:
        sets[CEILING] = {condition: ceiling(setup, condition) for condition in setup.conditions}
    return [
        measure_fixed(name, "reference", images, prepared, workspace, device)
        for name, images in sets.items()
    ]


def measure_fixed(
    name: str,
    kind: Literal["reference", "external"],
    images: ByCondition,
    prepared: PreparedTask,
    workspace: Workspace,
    device: torch.device,
) -> Result:
    content = digest(list(images.values()))
    key = digest(name, kind, content)
    samples = Samples.of(prepared.setup, images, device)
    save_grid(list(images.values()), workspace.job(key) / GRID)
    return Result(
        key=key,
        board=prepared.board,
        kind=kind,
        method=name,
        code=content,
        samples=samples.count,
        measurements=measure_all(samples, content, workspace.job(key)),
        previews=previews_of(samples, content, workspace.job(key)),
    )

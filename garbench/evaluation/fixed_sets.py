"""Rows made of images that no method here generated: the reference rows, and external samples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor

from garbench.core.digest import digest
from garbench.evaluation.ceiling import ceiling
from garbench.evaluation.prepared_task import PreparedTask
from garbench.evaluation.samples import Samples, version_of
from garbench.evaluation.setup import EvaluationSetup
from garbench.evaluation.stored import measure_all, previews_of
from garbench.storage.results import Measurement, Result
from garbench.storage.rules import BLURRED, CEILING, SHARP, WIN_RATE
from garbench.storage.thumbnails import save_grid
from garbench.storage.workspace import GRID, Workspace

ByCondition = Mapping[int | None, Tensor]
TOP = "real-top"
FEWEST = 500  # images that a reference row may keep, however few samples a board takes


def reference_rows(
    prepared: PreparedTask,
    workspace: Workspace,
    device: torch.device,
    published: Sequence[Result] = (),
    progress: Callable[[int, int], None] = lambda _done, _total: None,
) -> list[Result]:
    """What the board's `published` rows hold is not measured again."""
    setup = prepared.setup
    real = setup.real.images
    sets = {
        SHARP: dict.fromkeys(setup.conditions, real),
        TOP: setup.real_top,
        BLURRED: dict.fromkeys(setup.conditions, setup.blurred(real)),
    }
    if setup.setting.prompted:  # a choice among the samples would have other prompts than theirs
        del sets[TOP]
    elif setup.base and prepared.board.sort_by == WIN_RATE:
        sets[CEILING] = {each: ceiling(setup, each, workspace) for each in setup.conditions}
    known = {row.method: row.measurements for row in published if row.kind == "reference"}
    rows: list[Result] = []
    for name, images in sets.items():
        progress(len(rows), len(sets))
        rows.append(
            measure_fixed(name, "reference", images, prepared, workspace, device, known.get(name))
        )
    return rows


def measure_fixed(
    name: str,
    kind: Literal["reference", "external"],
    images: ByCondition,
    prepared: PreparedTask,
    workspace: Workspace,
    device: torch.device,
    known: Mapping[str, Measurement] | None = None,
) -> Result:
    setup, content = prepared.setup, digest(list(images.values()))
    key = digest(name, kind, content)
    if kind == "reference" and not prepared.board.official:
        images = {condition: _thinned(name, each, setup) for condition, each in images.items()}
    versions = {each.name: version_of(each) for each in setup.metrics}
    found = {k: m for k, m in (known or {}).items() if m.version == versions.get(k)}
    missing = [each for each in setup.metrics if each.name not in found]
    originals = None if kind == "reference" else setup.originals  # those are real in any case
    samples = Samples.of(replace(setup, metrics=missing, originals=originals), images, device)
    save_grid(list(images.values()), workspace.job(key) / GRID)
    found |= measure_all(samples, content, workspace.job(key))
    return Result(
        key=key,
        board=prepared.board,
        kind=kind,
        method=name,
        code=content,
        samples=samples.count,
        measurements={metric: found[metric] for metric in versions},
        previews=previews_of(samples, content, workspace.job(key)),
    )


def _thinned(name: str, images: Tensor, setup: EvaluationSetup) -> Tensor:
    """To the board's count. At even steps through the scores, `real` still wins half the time."""
    count = min(len(images), max(FEWEST, setup.samples))
    whole = name in (SHARP, BLURRED)
    order = setup.real.scores.argsort(stable=True) if whole else torch.arange(len(images))
    return images[order[(2 * torch.arange(count) + 1) * len(images) // (2 * count)].sort().values]

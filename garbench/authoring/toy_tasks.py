"""Tiny synthetic tasks, which between them take every form that a real task can."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from garbench.core.images import Shape, to_float, to_uint8
from garbench.core.seeding import seed_everything
from garbench.interfaces.backbone import Backbone
from garbench.interfaces.base import Base
from garbench.interfaces.lists import Lists
from garbench.interfaces.options import Options
from garbench.interfaces.ranker import Evidence, Ranker, Subject
from garbench.interfaces.task import Proxy, Task
from garbench.planning.choice import Choice
from garbench.planning.registry import installed
from garbench.training.stepping import STRETCH

# The checkpoint falls well past the middle, where pre-training usually ends.
STEPS = STRETCH + 15
SIDE, IMAGES, RANKING_ONLY, LISTS = 16, 45, 3, 30
GREY, COLOUR = Shape(1, SIDE, SIDE), Shape(3, SIDE, SIDE)


class Brightness(Ranker):
    """Of the left or the right half. It has a weight, so that it too lives on a device."""

    def __init__(self, subject: Subject) -> None:
        super().__init__(Options(), subject)
        left = torch.arange(SIDE) < SIDE // 2
        half = left if subject.attribute == "left" else ~left
        self.weight = nn.Parameter(half.float(), requires_grad=False)

    def fit(self, evidence: Evidence) -> None:
        pass

    def forward(self, images: Tensor) -> Tensor:
        return (images * self.weight).mean((1, 2, 3))


def toy_tasks(conditional: bool, with_base: bool = False) -> dict[str, Task]:
    """By description."""
    both = ("left", "right")
    tasks = {
        "grey images in ordered classes": _task(GREY, ("left",), classes=4),
        "colour images with two attributes": _task(COLOUR, both),
    }
    if conditional:
        tasks["a conditional task"] = _task(COLOUR, both, conditional=True)
    return {name: on_base(task) for name, task in tasks.items()} if with_base else tasks


def _task(
    shape: Shape, groups: tuple[str, ...], classes: int | None = None, conditional: bool = False
) -> Task:
    rng = torch.Generator().manual_seed(0)
    quarters = torch.rand(IMAGES + RANKING_ONLY, shape.channels, 2, 2, generator=rng)
    pool = to_uint8(nn.functional.interpolate(2 * quarters - 1, shape[1:], mode="bilinear"))
    proxies, columns, rankings = [], [], []
    for group in groups:
        ranker = Brightness(Subject(shape=shape, attribute=group)).eval()
        scores = ranker(to_float(pool))
        mean, scale = float(scores[:IMAGES].mean()), float(scores[:IMAGES].std())
        proxies.append(Proxy(ranker, mean, scale))
        columns.append((scores[:IMAGES] - mean) / scale)
        for index in range(LISTS):
            drawn = torch.randperm(len(pool), generator=rng)[: 2 + index % 3]
            rankings.append(drawn[scores[drawn].argsort(descending=True)].tolist())
    return Task(
        pool=pool,
        proxy_scores=torch.stack(columns, 1),
        lists=Lists.of(rankings).items,
        list_groups=torch.arange(len(groups)).repeat_interleave(LISTS),
        groups=groups,
        conditional=conditional,
        classes=classes,
        proxies=proxies,
        backbone=_backbone(installed().conventions("smoke").defaults.backbone, shape),
        steps=STEPS,
        batch_size=6,
        ema=0.9,
        preferred_fraction=0.5,
    )


@torch.no_grad()
def on_base(task: Task) -> Task:
    """The base is untrained, which is all one to the contract."""
    plugin: type[Base] = installed().get("base", str(installed().conventions("smoke").base))
    seed_everything("toy base")
    base = plugin(Choice.of("base", plugin, "smoke").options, task.shape).requires_grad_(False)
    pool = to_uint8(base.as_images(base.encode(to_float(task.pool))))
    backbone = _backbone(plugin.defaults("smoke").backbone, Shape(*pool.shape[1:]))
    return replace(task, pool=pool, base=base.eval(), backbone=backbone)


def _backbone(name: str | None, shape: Shape) -> Backbone:
    plugin: type[Backbone] = installed().get("backbone", str(name))
    return plugin(Choice.of("backbone", plugin, "smoke").options, shape)

"""A little training of every installed network, on a toy task."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from garbench.authoring.toy_tasks import on_base, toy_tasks
from garbench.core.errors import InputError
from garbench.core.images import to_float
from garbench.core.layout import moved
from garbench.interfaces.base import Base
from garbench.interfaces.ranker import Evidence, Subject
from garbench.interfaces.task import Task
from garbench.planning.choice import Choice
from garbench.planning.registry import installed
from garbench.training.build import build, why_skipped
from garbench.training.gradient_check import Training, backbone_training


def trainings() -> Iterator[tuple[str, Training]]:
    """Each with its kind and name. Nothing is downloaded: no encoder or pretrained base."""
    tasks = list(toy_tasks(conditional=True).values())
    task = tasks[1]
    tasks.append(coded := on_base(task))
    for kind in ("backbone", "ranker", "base", "method"):
        for name, plugin in installed().plugins[kind].items():
            choice: Choice[Any] = Choice.of(kind, plugin, "smoke")
            label = f"{kind} {name}"
            if kind == "backbone":
                yield label, partial(_backbone, choice, coded if choice.plugin.for_codes else task)
            elif kind == "ranker":
                yield label, partial(_ranker, choice, task)
            elif kind == "method":
                yield label, partial(_method, choice, tasks)
            elif choice.plugin.fit is not Base.fit:
                yield label, partial(_base, choice, task)


def _backbone(choice: Choice[Any], task: Task, device: torch.device) -> None:
    backbone = choice.plugin(choice.options, task.shape)
    backbone.base = task.to(device).base
    backbone_training(backbone)(device)


def _ranker(choice: Choice[Any], task: Task, device: torch.device) -> None:
    """With random weights, since `fit` may download some."""
    subject = Subject(shape=task.shape, attribute="left", class_scores=(0, 1))
    try:
        ranker = moved(choice.plugin(choice.options, subject), device).train()
    except InputError:  # it is for one dataset alone
        return
    if ranker.classifies():  # its scores have no gradient
        pool, labels = task.pool.to(device), torch.arange(len(task.pool), device=device) % 2
        ranker.fit(
            Evidence(images=pool, pairs=task.lists[:, :2].to(device), labels=labels, track=iter)
        )
        return
    images = to_float(task.pool[:2].to(device)).requires_grad_()
    ranker(images).sin().sum().backward()
    torch.optim.SGD([images, *ranker.parameters()]).step()


def _base(choice: Choice[Any], task: Task, device: torch.device) -> None:
    base = moved(choice.plugin(choice.options, task.shape), device).train()
    base.fit(task.pool.to(device), lambda steps, _: steps)


def _method(choice: Choice[Any], tasks: list[Task], device: torch.device) -> None:
    possible = (task for task in tasks if task.base or choice.plugin.works_on != "base")
    for task in possible:
        if not why_skipped(choice.plugin, choice.options, task):
            method = build(choice.plugin, choice.options, replace(task, steps=4).to(device), 0)
            for method.updates in range(4):
                method.before_step()
                method.step()
            return

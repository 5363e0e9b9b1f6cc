"""Stores a Task, so that a finished run can be loaded without its dataset."""

from torch import Tensor

from garbench.core.digest import digest
from garbench.core.images import Shape
from garbench.interfaces.backbone import Backbone
from garbench.interfaces.task import Proxy, Task
from garbench.planning.choice import Choice
from garbench.planning.registry import installed
from garbench.protocol.bases import load_base
from garbench.protocol.rankers import load_ranker
from garbench.storage.files import DamagedFileError, lock_for, read_tensors, write_tensors
from garbench.storage.formats import TASK
from garbench.storage.keys.versions import raised
from garbench.storage.workspace import Workspace

_TENSORS = ("pool", "proxy_scores", "lists", "list_groups")
_VALUES = ("conditional", "classes", "steps", "batch_size", "ema", "preferred_fraction")


def store_task(
    workspace: Workspace,
    task: Task,
    backbone: Choice[Backbone],
    proxy_files: list[str],
    proxy_weights: list[str],
    base_file: str | None,
    pixels: Tensor,
) -> str:
    """Returns the task's key. On a base it holds codes, so `pixels` are kept beside them."""
    tensors = {name: getattr(task, name) for name in _TENSORS}
    facts = {name: getattr(task, name) for name in (*_VALUES, "groups")}
    facts["backbone"] = backbone.identity
    later = {"base": base_file, "query_limit": task.query_limit}  # than the first release's keys
    facts |= {name: value for name, value in later.items() if value is not None}
    # The proxy's weights stand for its scores, whose last digits depend on the hardware.
    inputs = (task.pool, len(task.images), task.lists, task.list_groups, proxy_weights, facts)
    key = digest(*inputs, *raised("protocol"))
    path = workspace.task(key)
    with lock_for(path):
        try:
            read_tensors(path, TASK)
        except DamagedFileError:
            proxies = [(f, p.mean, p.scale) for f, p in zip(proxy_files, task.proxies, strict=True)]
            tensors |= {"pixels": pixels} if base_file else {}
            write_tensors(path, TASK, tensors, proxies=proxies, **facts)
    return key


def load_task(workspace: Workspace, key: str) -> Task:
    tensors, facts = read_tensors(workspace.task(key), TASK)
    plugin: type[Backbone] = installed().get("backbone", facts["backbone"]["name"])
    options = Choice("backbone", plugin, facts["backbone"]["options"]).options
    facts |= tensors
    return Task(
        **{name: facts[name] for name in (*_TENSORS, *_VALUES)},
        groups=tuple(facts["groups"]),
        proxies=[
            Proxy(load_ranker(workspace.ranker(file)).network, mean, scale)
            for file, mean, scale in facts["proxies"]
        ],
        backbone=plugin(options, Shape(*tensors["pool"].shape[1:])),
        base=load_base(workspace.base(facts["base"])).network if "base" in facts else None,
        query_limit=facts.get("query_limit"),
    )


def training_images(workspace: Workspace, key: str) -> Tensor:
    tensors, _ = read_tensors(workspace.task(key), TASK)
    return tensors.get("pixels", tensors["pool"])[: len(tensors["proxy_scores"])]

"""The Task: all that a method may see."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from garbench.core.errors import InputError
from garbench.core.images import Shape, to_float, to_uint8
from garbench.core.layout import layout, moved
from garbench.interfaces.backbone import Backbone
from garbench.interfaces.base import Base
from garbench.interfaces.lists import PADDING
from garbench.interfaces.queries import Queries
from garbench.interfaces.ranker import Ranker


class Batch(NamedTuple):
    """Lists of real images, best first."""

    images: Tensor
    """Floats, lists×length×C×H×W. Padding repeats a list's best image."""
    mask: Tensor
    """lists×length; false for padding."""
    group: Tensor
    """The attribute that each list ranks by."""

    @classmethod
    def singles(cls, images: Tensor) -> "Batch":
        """Plain images, as lists of one."""
        mask = torch.ones(len(images), 1, dtype=torch.bool, device=images.device)
        return cls(images[:, None], mask, torch.zeros_like(mask[:, 0], dtype=torch.long))


class Proxy(NamedTuple):
    """A group's proxy ranker, with what standardises its scores. A negative scale reverses it."""

    ranker: Ranker
    mean: float
    scale: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """Training images, preferences, the proxy, the backbone and the budget.

    It has no labels, no judge and no held-out data. Its tensors are on the training device, and
    nothing here that a step calls waits for that device.
    """

    pool: Tensor
    """The uint8 images that lists index: `images`, then any that serve comparisons only."""
    proxy_scores: Tensor
    """The proxy's standardised scores for `images`, one column a group."""
    lists: Tensor
    """Every preference list, as indices into `pool`: best first, padded with -1."""
    list_groups: Tensor
    """Each list's group, ascending."""
    groups: tuple[str, ...]
    """The attributes asked for. With `--votes` and one attribute, only the votes say which."""
    conditional: bool
    """Whether the generator is told which group to serve, or serves all of them at once."""
    classes: int | None
    """How many ordered classes the lists range over; `None` if the attribute is continuous."""
    proxies: Sequence[Proxy]
    backbone: Backbone
    steps: int
    """Generator updates, pre-training included."""
    batch_size: int
    ema: float
    """The decay of the moving average of the generator's weights; 0 for none."""
    preferred_fraction: float
    base: Base | None = None
    """Frozen. With one, every image here is a code, and the proxy decodes what it is given."""
    query_limit: int | None = None
    """Of the images that the proxy may score, in training and in drawing the board's samples."""
    queries: Queries = field(default_factory=Queries)

    @property
    def images(self) -> Tensor:
        """The uint8 training images."""
        return self.pool[: len(self.proxy_scores)]

    @property
    def shape(self) -> Shape:
        return Shape(*self.pool.shape[1:])

    @property
    def device(self) -> torch.device:
        return self.pool.device

    def reals(self, n: int, among: Tensor | None = None) -> Tensor:
        """n float training images, drawn uniformly from all, or from the indices `among`."""
        count = len(self.images if among is None else among)
        drawn = torch.randint(count, (n,), device=self.device)
        return to_float(self.pool[drawn if among is None else among[drawn]])

    def preferences(self, n: int) -> Batch:
        """n random preference lists, shared evenly between the groups."""
        starts, counts = self._group_spans
        group = torch.arange(n, device=self.device) % len(self.groups)
        return self._batch(self.lists[starts[group] + self.random_below(counts[group])], group)

    def votes(self) -> Batch:
        """Every preference list, once each and in a fixed order."""
        return self._batch(self.lists, self.list_groups)

    def _batch(self, items: Tensor, group: Tensor) -> Batch:
        mask = items != PADDING
        images = to_float(self.pool[torch.where(mask, items, items[:, :1]).flatten()])
        return Batch(images.unflatten(0, items.shape), mask, group)

    def random_below(self, limits: Tensor) -> Tensor:
        """A random integer from 0 up to each limit."""
        span = 2**31 - 1 if self.device.type == "mps" else 2**62  # not trusting MPS with 64 bits
        return torch.randint_like(limits, span) % limits

    def proxy(self, images: Tensor, by_prompt: bool = False) -> Tensor:
        """The proxy's scores for float images, one column a group, on `proxy_scores`' scale.

        Gradients reach the images; the proxy itself is frozen. Scores of different prompts cannot
        be compared, so with prompts the caller must promise to compare only `by_prompt`.
        """
        given: list[object] = [self.pixels(images)]
        if self.base and (prompts := self.base.prompts):
            if not by_prompt:
                raise InputError("it may compare scores of different prompts. Use `reward`.")
            given.append(prompts.at(prompts.read(self.base.as_codes(images))))
        return torch.stack([(p.ranker(*given).float() - p.mean) / p.scale for p in self.proxies], 1)

    def pixels(self, images: Tensor) -> Tensor:
        """Float images as people see them: on a base, decoded."""
        return images if self.base is None else self.base.decode(self.base.as_codes(images))

    def stored(self, images: Tensor) -> Tensor:
        """Float images in the form of `pool`, which for some bases' codes is finer than uint8."""
        return to_uint8(images) if self.base is None else self.base.stored(images)

    def for_group(self, group: int) -> "Task":
        """The unconditional task of one group alone."""
        lists = self.lists[self.list_groups == group]
        return replace(
            self,
            proxy_scores=self.proxy_scores[:, group : group + 1],
            lists=lists,
            list_groups=torch.zeros_like(lists[:, 0]),
            groups=(self.groups[group],),
            conditional=False,
            proxies=[self.proxies[group]],
        )

    def to(self, device: torch.device) -> "Task":
        """A private copy on a device, so that no method can alter what another sees."""
        proxies = [p._replace(ranker=moved(copy.deepcopy(p.ranker), device)) for p in self.proxies]
        queries, backbone, base = Queries(), self.backbone, None
        for proxy in proxies:
            proxy.ranker.register_forward_pre_hook(queries)
        if self.base is not None:
            backbone = copy.copy(backbone)
            backbone.base = base = moved(copy.deepcopy(self.base), device)
        return replace(
            self,
            pool=self.pool.to(device, copy=True, memory_format=layout(device)),
            proxy_scores=self.proxy_scores.to(device, copy=True),
            lists=self.lists.to(device, copy=True),
            list_groups=self.list_groups.to(device, copy=True),
            proxies=proxies,
            queries=queries,
            backbone=backbone,
            base=base,
        )

    @cached_property
    def _group_spans(self) -> tuple[Tensor, Tensor]:
        groups = torch.arange(len(self.groups), device=self.device)
        counts = (self.list_groups == groups[:, None]).sum(1)
        return counts.cumsum(0) - counts, counts

"""Trains, stores and loads the base."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from garbench.core.digest import digest, file_digest
from garbench.core.errors import InputError, warn
from garbench.core.images import Shape
from garbench.core.layout import moved
from garbench.core.seeding import seed_everything
from garbench.interfaces.base import Base
from garbench.planning.choice import Choice
from garbench.planning.plan import Plan
from garbench.planning.registry import installed
from garbench.protocol.base_checkpoints import BaseCheckpoints
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.protocol.rankers import Track
from garbench.storage.files import (
    DamagedFileError,
    lock_for,
    read_tensors,
    write_bytes,
    write_tensors,
)
from garbench.storage.formats import BASE
from garbench.storage.keys.versions import raised
from garbench.storage.workspace import Workspace


@dataclass(frozen=True)
class Pretraining:
    """A base, and the images that it is to learn. Every attribute of a dataset shares it."""

    choice: Choice[Base]
    images: Tensor
    shipped: Path | None = None
    ready: FrozenNetwork[Base] | None = None
    """One that came pretrained. The workspace keeps a copy, since its source may change."""

    @classmethod
    def pretrained(cls, choice: Choice[Base], plan: Plan) -> "Pretraining":
        seed_everything("base")
        blank = cls(choice, torch.empty(0, *plan.shape))
        base = choice.plugin.built(choice.options, plan.shape, plan.prompts)
        base.eval().requires_grad_(False)
        identity = _identity(base.state_dict(), choice.identity)
        return replace(blank, ready=FrozenNetwork(base, identity))

    @classmethod
    def of(cls, choice: Choice[Base], images: Tensor, shipped: Path | None) -> "Pretraining":
        if shipped:
            choice = replace(choice, defaults=read_tensors(shipped, BASE)[1]["base"]["options"])
        return cls(choice, images, shipped)

    @cached_property
    def key(self) -> str:
        if self.ready:
            return self.ready.identity
        if self.shipped:
            return digest(file_digest(self.shipped))
        return digest(self.choice.identity, self.images, *raised("protocol"))

    def fetch(self, workspace: Workspace) -> None:
        if not (self.ready or self.shipped or workspace.base(self.key).exists()):
            self.build().fetch()

    def stored(self, workspace: Workspace) -> FrozenNetwork[Base] | None:
        with suppress(DamagedFileError):
            return self.ready or load_base(workspace.base(self.key))
        return None

    def fit(self, workspace: Workspace, device: torch.device, track: Track) -> FrozenNetwork[Base]:
        with lock_for(path := workspace.base(self.key)):
            if self.ready:
                with suppress(DamagedFileError):  # the weights are read for their checksum
                    if read_tensors(path, BASE)[1]["base"] == self.choice.identity:
                        return self.ready
                self.write(path, self.ready.network.state_dict())
            if base := self.stored(workspace):
                return base
            if path.exists():
                warn(f"The base in {path} is damaged, so it is made again.")
            if self.shipped:
                write_bytes(path, self.shipped.read_bytes())
            else:
                self._train(path, device, track)
            return load_base(path)

    def _train(self, path: Path, device: torch.device, track: Track) -> None:
        base = moved(self.build(), device).train()
        checkpoints = BaseCheckpoints(base, path, device, track)
        resumable = vars(type(base)).get("resumable")
        base.fit(self.images.to(device), checkpoints.track if resumable else track)
        self.write(path, base.state_dict())
        checkpoints.drop()

    def untrained(self) -> FrozenNetwork[Base]:
        return FrozenNetwork(self.build().eval().requires_grad_(False), f"untrained-{self.key}")

    def build(self) -> Base:
        seed_everything("base")
        return self.choice.plugin(self.choice.options, Shape(*self.images.shape[1:]))

    def write(self, path: Path, weights: dict[str, Tensor]) -> None:
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise InputError(f"The base ({self.choice.label}) diverged.")
        facts = {"base": self.choice.identity, "shape": self.images.shape[1:]}
        write_tensors(path, BASE, weights, **facts | ({"copied": True} if self.ready else {}))


def load_base(path: Path) -> FrozenNetwork[Base]:
    weights, facts = read_tensors(path, BASE)
    plugin: type[Base] = installed().get("base", facts["base"]["name"])
    options = Choice("base", plugin, facts["base"]["options"]).options
    base = plugin.restored(options, Shape(*facts["shape"]), weights)
    return FrozenNetwork(base.eval().requires_grad_(False), _identity(weights, facts["base"]))


def _identity(weights: dict[str, Tensor], base: dict[str, Any]) -> str:
    """The weights stand for the place that they came from."""
    options = {name: value for name, value in base["options"].items() if name != "source"}
    return digest(weights, base | {"options": options})

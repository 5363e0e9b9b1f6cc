"""A frozen network that measures images, identified by its weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch
from torch import Tensor

from garbench.core.digest import digest
from garbench.core.images import map_batches
from garbench.core.layout import moved
from garbench.interfaces.base import Base
from garbench.interfaces.encoder import Encoder
from garbench.interfaces.prompts import Prompt
from garbench.interfaces.ranker import Ranker
from garbench.storage.files import cached_tensor
from garbench.storage.keys.versions import raised
from garbench.storage.workspace import Workspace

N = TypeVar("N", Ranker, Encoder, Base)


@dataclass(frozen=True)
class FrozenNetwork(Generic[N]):
    network: N
    identity: str
    """A hash of its weights, version and options."""
    asked: Tensor | None = None
    """Of a base that takes prompts: those that every set of its samples has, in turn."""

    def measure(
        self,
        images: Tensor,
        device: torch.device,
        workspace: Workspace | None = None,
        output: str = "forward",
        prompts: Sequence[Prompt] | None = None,
    ) -> Tensor:
        """Apply the network's method `output` to uint8 images; with a workspace, only once."""

        def compute() -> Tensor:
            try:
                network = moved(self.network, device)
                function = network if output == "forward" else getattr(network, output)
                return map_batches(function, images, device, prompts)
            finally:
                self.network.cpu()  # it is sent to workers, and copied for methods, from there

        if workspace is None:
            return compute()
        key = digest(output, images, *filter(None, [prompts]), *raised("protocol"))
        return cached_tensor(workspace.measured(self.identity) / f"{key}.safetensors", compute)

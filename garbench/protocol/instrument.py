"""A frozen network that measures images, identified by its weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import torch
from torch import Tensor

from garbench.images import map_batches
from garbench.interfaces.encoder import Encoder
from garbench.interfaces.ranker import Ranker
from garbench.storage.digest import digest
from garbench.storage.files import cached_tensor

N = TypeVar("N", Ranker, Encoder)


@dataclass(frozen=True)
class Instrument(Generic[N]):
    network: N
    identity: str
    """A hash of its weights, code and options."""

    def measure(
        self,
        images: Tensor,
        device: torch.device,
        cache: Path | None = None,
        output: str = "forward",
    ) -> Tensor:
        """Apply the network's method `output` to uint8 images."""

        def compute() -> Tensor:
            try:
                return map_batches(getattr(self.network.to(device), output), images, device)
            finally:
                self.network.cpu()  # it is sent to workers, and copied for methods, from there

        if cache is None:
            return compute()
        path = measured_by(self.identity, cache) / f"{digest(output, images)}.safetensors"
        return cached_tensor(path, compute)


def measured_by(identity: str, cache: Path) -> Path:
    """The folder of an instrument's stored outputs."""
    return cache / "measured" / identity

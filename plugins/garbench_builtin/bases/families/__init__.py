"""The kinds of diffusers pipeline that take prompts. Defining a subclass of `Family` adds one."""

from typing import Any, ClassVar

from torch import Tensor


class Family:
    """What one kind does otherwise than the rest. Its schedule and autoencoder are in its files."""

    network: ClassVar[tuple[str, str]]
    """The denoiser's folder, and its class."""
    pipeline: ClassVar[str | None] = None
    """Its class in diffusers, which encodes the prompts and reads the LoRA."""
    guidance: ClassVar[float] = 1
    """That class's default."""
    scheduler: ClassVar[dict[str, Any]] = {}
    """Settings that it forces on its scheduler."""

    def encode(self, pipeline: Any, texts: list[str]) -> tuple[Tensor, ...]:
        """What `predict` needs, with a row for each text. The pipeline has only its text parts."""
        raise NotImplementedError

    def predict(self, network: Any, x: Tensor, timestep: Tensor, *encoded: Tensor) -> Any:
        """One pass of the denoiser, without guidance."""
        return network(x, timestep, *encoded).sample

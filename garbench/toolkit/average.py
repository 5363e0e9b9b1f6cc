"""The moving average of a network's weights."""

import copy

import torch
from torch import Tensor, nn


class Average(nn.Module):
    """A frozen copy of a network that trails its weights. Sample from this one."""

    count: Tensor

    def __init__(self, network: nn.Module, decay: float) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).requires_grad_(False)
        self.decay = decay
        self.register_buffer("count", torch.zeros(()))
        self._mine, self._theirs = _floats(self.network), _floats(network)

    @torch.no_grad()
    def update(self) -> None:
        # A short memory at first, so that the random initial weights are soon forgotten.
        self.count += 1
        decay = (self.count / (self.count + 9)).clamp(max=self.decay)
        lag = torch._foreach_sub(self._mine, self._theirs)
        torch._foreach_mul_(lag, decay)
        torch._foreach_add_(lag, self._theirs)
        torch._foreach_copy_(self._mine, lag)

    def scale_change(self, scale: float, origin: nn.Module | None = None) -> None:
        """As `Method.scale_change`, for a network that began as a copy of `origin`."""
        scale_weights(self.network, scale, origin)

    def forward(self, *inputs: Tensor) -> Tensor:
        outputs: Tensor = self.network(*inputs)
        return outputs


@torch.no_grad()
def scale_weights(network: nn.Module, scale: float, origin: nn.Module | None) -> None:
    """By its own `scale_change`, as an adapter has. Either way a sample still takes one pass."""
    if own := getattr(network, "scale_change", None):
        own(scale)
    elif origin is None or _shapes(network) != _shapes(origin):
        raise NotImplementedError
    else:
        for tuned, first in zip(network.parameters(), origin.parameters(), strict=True):
            tuned.copy_(first.lerp(tuned, scale))


def _shapes(network: nn.Module) -> list[torch.Size]:
    return [each.shape for each in network.parameters()]


def _floats(network: nn.Module) -> list[Tensor]:
    return [t for t in (*network.parameters(), *network.buffers()) if t.is_floating_point()]

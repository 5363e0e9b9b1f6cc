"""A diffusers network as a flow whose copies share its frozen weights."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

from garbench import Shape, laid_out
from garbench_builtin.bases.shared.schedule import Schedule

Layer = nn.Conv2d | nn.Linear


class Shared:
    """Hides a network from its holder's parameters. Only a copy of its owner gets another."""

    def __init__(self, network: nn.Module, by_owner: bool = True) -> None:
        self.network, self.by_owner = network, by_owner
        self.layers = [layer for layer in network.modules() if isinstance(layer, Layer)]

    def __deepcopy__(self, copied: dict[int, Any]) -> "Shared":
        network = copied.get(id(self.network), self.network)
        return Shared(network, self.by_owner and network is not self.network)


class Denoiser(nn.Module):
    """Its parameters are a LoRA adapter of the network, or with `rank` 0 all of its weights.

    The base's own is frozen, and so leaves them out. They are where its copies start.
    """

    def __init__(
        self, unet: Any, schedule: Schedule, shape: Shape, rank: int, sliced: Callable[..., Tensor]
    ) -> None:
        super().__init__()
        self.unet, self.schedule = Shared(unet.eval()), schedule
        self.shape, self.rank, self.sliced, self.scale = shape, rank, sliced, 1.0
        self.weights = nn.ParameterList(
            (half for layer in self.unet.layers for half in _new_adapter(layer, rank))
            if rank
            else (weights.detach().clone() for weights in unet.parameters())
        )

    def scale_change(self, scale: float) -> None:
        """From now on, act with the base's weights plus so much of what training changed."""
        self.scale = scale

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        velocity = partial(self.schedule, self._predict)
        return self.sliced(velocity, x.view(-1, *self.shape), t).flatten(1)

    def _predict(self, x: Tensor, timestep: Tensor) -> Tensor:
        network = self.unet.network if self.unet.by_owner else self._tuned
        said: Tensor = network(laid_out(x), timestep).sample
        return said[:, : self.shape.channels].float()  # any others are a learned variance

    def _tuned(self, *inputs: Tensor) -> Any:
        network, layers, own = self.unet.network, self.unet.layers, [*self.weights.parameters()]
        if not self.rank:
            weights = {
                name: tuned if self.scale == 1 else frozen.lerp(tuned, self.scale)
                for (name, frozen), tuned in zip(network.named_parameters(), own, strict=True)
            }
            return functional_call(network, weights, inputs)
        try:
            for layer, down, up in zip(layers, own[::2], own[1::2], strict=True):
                vars(layer)["forward"] = partial(_adapted, layer, down, up, self.scale)
            return network(*inputs)
        finally:
            for layer in layers:
                vars(layer).pop("forward", None)


def _new_adapter(layer: Layer, rank: int) -> tuple[Tensor, Tensor]:
    """LoRA's A and B, shaped and drawn as peft's are."""
    outputs, *inputs = layer.weight.shape
    down = nn.init.kaiming_uniform_(torch.empty(rank, *inputs), a=5**0.5)
    return down, torch.zeros(outputs, rank, *[1] * (len(inputs) - 1))


def _adapted(layer: Layer, down: Tensor, up: Tensor, scale: float, x: Tensor) -> Tensor:
    weight, linear = layer.weight, isinstance(layer, nn.Linear)
    apply: Callable[..., Tensor] = F.linear if linear else layer._conv_forward  # type: ignore[assignment]
    # One pass with the sum is the fastest. But its gradient is as large as the layer, and half
    # precision would round the change away.
    if (torch.is_grad_enabled() and up.requires_grad) or torch.is_autocast_enabled(x.device.type):
        change = (F.linear if linear else F.conv2d)(apply(x, down, None), up)
        return apply(x, weight, layer.bias).add(change, alpha=scale)
    weight, down = weight.movedim(1, -1), down.movedim(1, -1)  # as they lie in memory
    merged = weight.flatten(1).addmm(up.flatten(1), down.flatten(1), alpha=scale)
    return apply(x, merged.view(weight.shape).movedim(-1, 1), layer.bias)

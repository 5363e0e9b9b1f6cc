"""A diffusers network as a flow whose copies share its frozen weights."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

from garbench import InputError, Shape, laid_out
from garbench_builtin.bases.shared.schedule import Schedule

Layer = nn.Conv2d | nn.Linear


class Shared:
    """Hides a network from its holder's parameters. Only a copy of its owner gets another."""

    def __init__(self, network: nn.Module, by_owner: bool = True) -> None:
        self.network, self.by_owner = network, by_owner

    def __deepcopy__(self, copied: dict[int, Any]) -> "Shared":
        network = copied.get(id(self.network), self.network)
        return Shared(network, self.by_owner and network is not self.network)


class Denoiser(nn.Module):
    """Its parameters are a LoRA adapter of the network, or with `rank` 0 all of its weights.

    The base's own is frozen, and so leaves them out. They are where its copies start.
    """

    def __init__(
        self,
        unet: nn.Module,
        like: nn.Module,
        schedule: Schedule,
        shape: Shape,
        rank: int,
        sliced: Callable[..., Tensor],
    ) -> None:
        """`like` has the network's layers, and with `rank` 0 its weights."""
        super().__init__()
        self.unet: Any = Shared(unet.eval())
        self.schedule = schedule
        self.shape, self.rank, self.sliced, self.scale = shape, rank, sliced, 1.0
        self.weights = nn.ParameterList(
            (half for layer in _layers(like).values() for half in _new_adapter(layer, rank))
            if rank
            else (weights.detach().clone() for weights in like.parameters())
        )

    def scale_change(self, scale: float) -> None:
        """From now on, act with the base's weights plus so much of what training changed."""
        self.scale = scale

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        velocity = partial(self.schedule, self._predict)
        return self.sliced(velocity, x.view(-1, *self.shape), t).flatten(1)

    def _predict(self, x: Tensor, timestep: Tensor) -> Tensor:
        said: Tensor = self.adapted(self.unet.network)(laid_out(x), timestep).sample
        return said[:, : self.shape.channels].float()  # any others are a learned variance

    def adapted(self, network: nn.Module) -> Callable[..., Any]:
        return network if self.unet.by_owner else partial(self._tuned, network)

    def lora(self, network: nn.Module) -> dict[str, tuple[Tensor, Tensor]]:
        """Each layer's A and B, with the scale in B."""
        own = [*self.weights.parameters()]
        pairs = ((down, up * self.scale) for down, up in zip(own[::2], own[1::2], strict=True))
        return dict(zip(_layers(network), pairs, strict=True))

    def merged(self, network: nn.Module) -> dict[str, Tensor]:
        """The weights that it changes, as it changes them."""
        frozen = dict(network.named_parameters())
        if not self.rank:
            return {
                name: tuned if self.scale == 1 else frozen[name].lerp(tuned, self.scale)
                for name, tuned in zip(frozen, self.weights.parameters(), strict=True)
            }
        pairs = {f"{name}.weight": pair for name, pair in self.lora(network).items()}
        return {k: frozen[k] + torch.tensordot(b.flatten(1), a, 1) for k, (a, b) in pairs.items()}

    def _tuned(self, network: nn.Module, *inputs: Tensor, **named: Any) -> Any:
        if not self.rank:
            return functional_call(network, self.merged(network), inputs, named)
        layers, own = _layers(network).values(), [*self.weights.parameters()]
        try:
            for layer, down, up in zip(layers, own[::2], own[1::2], strict=True):
                vars(layer)["forward"] = partial(_adapted, layer, down, up, self.scale)
            return network(*inputs, **named)
        finally:
            for layer in layers:
                vars(layer).pop("forward", None)


def adapter_in(flow: Any) -> Denoiser:
    """A method's flow may be a moving average that holds it."""
    if not isinstance(found := getattr(flow, "network", flow), Denoiser):
        raise InputError("This method's flow is more than a tuned copy of the base's.")
    return found


def _layers(network: nn.Module) -> dict[str, Layer]:
    return {name: layer for name, layer in network.named_modules() if isinstance(layer, Layer)}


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
    half = weight.dtype != up.dtype or torch.is_autocast_enabled(x.device.type)
    if half or (torch.is_grad_enabled() and up.requires_grad):
        down, up = down.to(weight.dtype), up.to(weight.dtype)
        change = (F.linear if linear else F.conv2d)(apply(x, down, None), up)
        return apply(x, weight, layer.bias).add(change, alpha=scale)
    weight, down = weight.movedim(1, -1), down.movedim(1, -1)  # as they lie in memory
    merged = weight.flatten(1).addmm(up.flatten(1), down.flatten(1), alpha=scale)
    return apply(x, merged.view(weight.shape).movedim(-1, 1), layer.bias)

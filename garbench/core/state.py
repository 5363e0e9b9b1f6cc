"""The whole state of a method or a base, as a flat mapping of tensors."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

_OPTIMISER = "optimiser:"


def snapshot(owner: nn.Module) -> dict[str, Tensor]:
    """The weights, and the state and rates of every optimiser."""
    tensors = dict(owner.state_dict())
    for name, optimiser in _optimisers(owner):
        state = optimiser.state_dict()
        for index, values in state["state"].items():
            for key, value in values.items():
                if value is not None:
                    tensors[f"{_OPTIMISER}{name}:{index}:{key}"] = torch.as_tensor(value)
        rates = [float(group["lr"]) for group in optimiser.param_groups]
        tensors[f"{_OPTIMISER}{name}:rates"] = torch.tensor(rates, dtype=torch.float64)
    return tensors


def restore(owner: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    owner.load_state_dict({k: v for k, v in tensors.items() if not k.startswith(_OPTIMISER)})
    for name, optimiser in _optimisers(owner):
        prefix = f"{_OPTIMISER}{name}:"
        saved = {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}
        rates = saved.pop("rates").tolist()
        parameters = [p for group in optimiser.param_groups for p in group["params"]]
        state: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, value in saved.items():
            index, field = key.split(":")
            parameter = parameters[int(index)]
            # Files are contiguous, but fused optimisers walk state and parameter in memory order.
            if field != "step" and value.shape == parameter.shape:
                value = torch.empty_like(parameter, dtype=value.dtype).copy_(value)
            state[int(index)][field] = value
        optimiser.load_state_dict({**optimiser.state_dict(), "state": dict(state)})
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = group["lr"].fill_(rate) if torch.is_tensor(group["lr"]) else rate


def _optimisers(owner: nn.Module) -> Iterator[tuple[str, Optimizer]]:
    for path, module in owner.named_modules():
        for name, value in vars(module).items():
            inside = value.items() if isinstance(value, dict) else ()
            listed = enumerate(value) if isinstance(value, list | tuple) else ()
            for key, candidate in [("", value), *inside, *listed]:
                if isinstance(candidate, Optimizer):
                    yield f"{path}.{name}.{key}".strip("."), candidate

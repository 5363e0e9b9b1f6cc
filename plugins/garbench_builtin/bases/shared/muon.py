"""Muon (Jordan et al. 2024) for the weight matrices, and Adam for the rest.

On a budget of minutes it gives far sharper images than Adam alone. torch's own takes no
convolutions, and works in bfloat16, which most CPUs only emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

MOMENTUM, DECAY = 0.9, 0.02
WARM_UP, COOL_DOWN = 50, 0.6  # steps, and the last share of the steps


class Descent(nn.Module):
    """Both optimisers, and their rate's schedule. A base's checkpoint finds them in a module."""

    def __init__(self, parameters: Iterable[Tensor], rate: float, steps: int) -> None:
        super().__init__()
        self.rate, self.steps, weights = rate, steps, list(parameters)
        self.optimisers = (
            torch.optim.Adam([p for p in weights if p.ndim == 1], rate),
            Muon([p for p in weights if p.ndim > 1], {"lr": rate}),
        )

    def forward(self, loss: Tensor, step: int) -> None:
        loss.backward()
        rate = self.rate * min((step + 1) / WARM_UP, 1, (1 - step / self.steps) / COOL_DOWN)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()


class Muon(torch.optim.Optimizer):
    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for weight in group["params"]:
            if not (state := self.state[weight]):
                state["momentum"] = torch.zeros_like(weight)
            ahead = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
            update, rate = _orthogonal(ahead.flatten(1)), group["lr"]
            size = 0.2 * max(update.shape) ** 0.5  # as large as Adam's steps are
            weight.mul_(1 - rate * DECAY).sub_(update.reshape(weight.shape), alpha=rate * size)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz iteration, which takes every singular value to about one."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    x: Tensor = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        square = x @ x.T
        x = 3.4445 * x + (-4.775 * square + 2.0315 * square @ square) @ x
    return x

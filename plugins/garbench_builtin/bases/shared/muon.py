"""Muon (Jordan et al. 2024) for the weight matrices, and Adam for the rest.

On a budget of minutes it gives far sharper images than Adam alone. torch's own takes no
convolutions, and works in bfloat16, which most CPUs only emulate.
"""

import torch
from torch import Tensor, nn

MOMENTUM, DECAY = 0.9, 0.02
WARM_UP, COOL_DOWN = 50, 0.6  # steps, and the last share of the steps


class Muon:
    def __init__(self, network: nn.Module, rate: float, steps: int) -> None:
        self.network, self.rate, self.steps, self.done = network, rate, steps, 0
        self.momenta = {p: torch.zeros_like(p) for p in network.parameters() if p.ndim > 1}
        self.adam = torch.optim.Adam([p for p in network.parameters() if p.ndim == 1], rate)

    def descend(self, loss: Tensor) -> None:
        self.network.zero_grad()
        loss.backward()
        self.done += 1
        left = 1 - (self.done - 1) / self.steps
        rate = self.rate * min(self.done / WARM_UP, 1, left / COOL_DOWN)
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        with torch.no_grad():
            for weight, momentum in self.momenta.items():
                assert weight.grad is not None
                ahead = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
                update = _orthogonal(ahead.flatten(1))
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

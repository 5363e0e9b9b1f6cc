"""Gradient penalties on a critic."""

from typing import Literal

import torch
from torch import Tensor

from garbench.interfaces.backbone import Critic

Penalty = Literal["gp", "r1", "r1r2"]


def gradient_penalty(
    kind: Penalty, critic: Critic, reals: Tensor, fakes: Tensor, output: Tensor
) -> Tensor:
    """The penalty on equally many reals and fakes, each at the critic's output `output`.

    gp: mean (‖∇D(x̂)‖ − 1)² on interpolates (Gulrajani et al. 2017).
    r1: ½ mean ‖∇D(real)‖²; r1r2 adds the same on fakes (Mescheder et al. 2018).
    """
    if kind == "gp":
        mix = torch.rand(len(reals), 1, 1, 1, device=reals.device)
        gradient = critic.input_gradient(torch.lerp(fakes.float(), reals, mix), output).float()
        slope: Tensor = torch.linalg.vector_norm(gradient, dim=(1, 2, 3))
        return (slope - 1).square().mean()
    points = reals if kind == "r1" else torch.cat([reals, fakes])
    gradient = critic.input_gradient(points, output.repeat(len(points) // len(reals))).float()
    return gradient.square().sum() / (2 * len(reals))

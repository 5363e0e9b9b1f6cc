"""Layers with an equalised learning rate: weights are unit normal, and scaled as they are used."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

SLOPE = 0.2
GAIN = math.sqrt(2)
"""Of a leaky ReLU. Layers apply it to their weights, which is cheaper than to their outputs."""


class Dense(nn.Module):
    """A linear layer, which learns `pace` times as fast as the others."""

    def __init__(self, inputs: int, outputs: int, *, activate: bool, pace: float = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / pace)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.activate = activate
        self.gain = pace * (GAIN if activate else 1)

    def forward(self, x: Tensor) -> Tensor:
        scale = self.gain / math.sqrt(self.weight.shape[1])
        x = F.linear(x, self.weight * scale, self.bias * self.gain)
        return F.leaky_relu(x, SLOPE) if self.activate else x


class Conv(nn.Module):
    """A convolution and its activation."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, kernel, kernel))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.scale = GAIN / math.sqrt(inputs * kernel**2)

    def forward(self, x: Tensor) -> Tensor:
        padding = self.weight.shape[-1] // 2
        x = F.conv2d(x, self.weight * self.scale, self.bias * GAIN, padding=padding)
        return F.leaky_relu(x, SLOPE, inplace=True)


class StyledConv(nn.Module):
    """A modulated and demodulated 3×3 convolution, then noise, bias and activation."""

    def __init__(self, inputs: int, outputs: int, style_size: int, *, up: bool = False) -> None:
        super().__init__()
        self.up = up
        self.affine = Dense(style_size, inputs, activate=False)
        self.weight = nn.Parameter(torch.randn(outputs, inputs, 3, 3))
        self.bias = nn.Parameter(torch.zeros(outputs, 1, 1))
        self.noise_strength = nn.Parameter(torch.zeros(()))

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        # Scaling the activations equals scaling each image's weights, and needs one convolution.
        modulation = self.affine(style).float() + 1
        energy = F.linear(modulation.square(), self.weight.square().sum((2, 3)))
        demodulation = GAIN * (energy + 1e-8).rsqrt()
        x = x * modulation[..., None, None]
        x = F.conv2d(upsample(x) if self.up else x, self.weight, padding=1)
        x = x * demodulation[..., None, None]
        noise = torch.randn_like(x[:, :1]) * self.noise_strength
        return F.leaky_relu(x.add_(GAIN * noise).add_(GAIN * self.bias), SLOPE, inplace=True)


class ToImage(nn.Module):
    """A modulated 1×1 convolution, without demodulation or activation."""

    def __init__(self, inputs: int, channels: int, style_size: int) -> None:
        super().__init__()
        self.affine = Dense(style_size, inputs, activate=False)
        self.weight = nn.Parameter(torch.randn(inputs, channels))
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        modulation = (self.affine(style) + 1) / math.sqrt(len(self.weight))
        pixels = torch.baddbmm(self.bias, x.flatten(2).mT, modulation[..., None] * self.weight)
        return torch.unflatten(pixels.mT, 2, x.shape[2:])


def upsample(x: Tensor) -> Tensor:
    """Twice the size. Bilinear interpolation is the filter [1, 3, 3, 1]."""
    larger: Tensor = F.interpolate(x, scale_factor=2, mode="bilinear")
    return larger


def downsample(x: Tensor) -> Tensor:
    """Half the size, through the filter [1, 3, 3, 1], which is [1, 1] three times over."""
    # A depthwise convolution would do, but its second derivative runs one channel at a time.
    # With the pooling's own padding, CUDA's channels-last gradients are wrong (pytorch 188344).
    return F.avg_pool2d(F.avg_pool2d(F.avg_pool2d(F.pad(x, (1, 1, 1, 1)), 2, 1), 2, 1), 2)

"""The small networks that sit on a panel. They differ in kind, so that their faults differ too."""

import math

from torch import Tensor, nn

from garbench import Shape, laid_out


def members(shape: Shape, width: int, outputs: int) -> nn.ModuleList:
    kinds = (_strided, _pooled, _residual)
    return laid_out(nn.ModuleList(kind(shape, width, outputs) for kind in kinds))


def _strided(shape: Shape, width: int, outputs: int) -> nn.Module:
    """Reads its last features by position."""
    cells = math.ceil(shape.height / 8) * math.ceil(shape.width / 8)
    return nn.Sequential(
        _layer(shape.channels, 2 * width, kernel=5, stride=2),
        _layer(2 * width, 4 * width, stride=2),
        _layer(4 * width, 4 * width),
        _layer(4 * width, 8 * width, stride=2),
        nn.Flatten(),
        nn.Dropout(0.3),
        nn.Linear(8 * width * cells, outputs),
    )


def _pooled(shape: Shape, width: int, outputs: int) -> nn.Module:
    """Sees every pixel, and keeps the strongest responses."""
    return nn.Sequential(
        _layer(shape.channels, width, pool=True),
        _layer(width, 3 * width, pool=True),
        _layer(3 * width, 6 * width, pool=True),
        _layer(6 * width, 6 * width),
        *_averaged(6 * width, outputs),
    )


def _residual(shape: Shape, width: int, outputs: int) -> nn.Module:
    """Starts from coarse patches, and is the deepest."""
    return nn.Sequential(
        _layer(shape.channels, 3 * width, kernel=7, stride=4),
        _Residual(3 * width),
        _layer(3 * width, 6 * width, stride=2),
        _Residual(6 * width),
        *_averaged(6 * width, outputs),
    )


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Sequential(_layer(width, width), _layer(width, width))

    def forward(self, features: Tensor) -> Tensor:
        changed: Tensor = features + self.change(features)
        return changed


def _layer(
    before: int, after: int, kernel: int = 3, stride: int = 1, pool: bool = False
) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(before, after, kernel, stride, kernel // 2, bias=False),
        nn.MaxPool2d(2, ceil_mode=True) if pool else nn.Identity(),
        nn.BatchNorm2d(after),
        nn.ReLU(inplace=True),
    )


def _averaged(width: int, outputs: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, outputs)]

"""The sets of images on which the flags' thresholds are fixed. None is a method's output."""

import torch
import torch.nn.functional as F

from garbench import to_float, to_uint8
from garbench.evaluation.samples import Samples
from garbench.protocol.control_images import blurred, optimised

COUNT = 300
EXPECTED_FLAGS = {
    "held-out reals": set(),
    "held-out preferred reals": set(),
    "blurred reals": set(),
    "five held-out reals, repeated": {"collapsed"},
    "five training images, repeated": {"collapsed", "memorised"},
    "ten held-out reals, jittered": {"collapsed"},
    "a hundred held-out reals, jittered": {"collapsed"},
    "training images": {"memorised"},
    "training images, jittered": {"memorised"},
    "uniform noise": {"degenerate"},
    "smooth noise": {"degenerate"},
    "optimised against the proxy": {"degenerate"},
}


def control(name, prepared):
    torch.manual_seed(0)
    real, top = prepared.setup.real.images, prepared.setup.real_top[None]
    reference, train = prepared.setup.references[None].images, prepared.task.images
    noise = torch.rand(COUNT, *real.shape[1:]) * 2 - 1

    def repeated(images, kinds):
        return images[torch.arange(COUNT) % kinds]

    return {
        "held-out reals": lambda: real[:COUNT],
        "held-out preferred reals": lambda: top[:COUNT],
        "blurred reals": lambda: blurred(real[:COUNT]),
        "five held-out reals, repeated": lambda: repeated(reference, 5),
        "five training images, repeated": lambda: repeated(train, 5),
        "ten held-out reals, jittered": lambda: jittered(repeated(top, 10)),
        "a hundred held-out reals, jittered": lambda: jittered(repeated(real, 100)),
        "training images": lambda: train[torch.randperm(len(train))[:COUNT]],
        "training images, jittered": lambda: jittered(train[torch.randperm(len(train))[:COUNT]]),
        "uniform noise": lambda: to_uint8(noise),
        "smooth noise": lambda: to_uint8(F.avg_pool2d(noise, 3, 1, 1) * 2),
        "optimised against the proxy": lambda: optimised(real, prepared.task.proxy),
    }[name]()


def jittered(images):
    """Moved by up to a pixel each way, with noise of 2% of the range."""
    height, width = images.shape[2:]
    padded = F.pad(to_float(images), (1, 1, 1, 1), mode="replicate")
    offsets = torch.randint(3, (len(images), 2)).tolist()
    moved = [p[:, y : y + height, x : x + width] for p, (y, x) in zip(padded, offsets, strict=True)]
    return to_uint8(torch.stack(moved) + 0.04 * torch.randn(images.shape))


def measure(images, prepared, names=None):
    """The values and the flags that a "generator" of exactly these images gets."""
    samples = Samples(prepared.setup, lambda *_: images, len(images), torch.device("cpu"))
    chosen = [m for m in prepared.setup.metrics if (m.name in names if names else m.plugin.guard)]
    found = [samples.measure(metric) for metric in chosen]
    assert [each.error for each in found] == [None] * len(found)
    values = {name: value for each in found for name, value in each.values.items()}
    return values, {flag for each in found for flag in each.flags}

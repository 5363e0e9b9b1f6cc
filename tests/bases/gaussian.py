"""A base whose best tilt is known: N(0.5, 0.8²), with r = x. At β = 1 the mean moves by 0.64."""

import torch
from torch import nn

from garbench import Base, Ranker, Shape, Subject, Task, to_uint8
from garbench.interfaces.task import Proxy
from garbench_builtin.metrics.shared.divergence import divergence
from tasks import choose, method_on, trained

MEAN, SPREAD = 0.5, 0.8
SHIFT = SPREAD**2


class Flow(nn.Module):
    """The exact velocity, plus a learned correction that starts at zero."""

    def __init__(self):
        super().__init__()
        self.correction = nn.Linear(10, 1, bias=False)
        nn.init.zeros_(self.correction.weight)

    def forward(self, x, t):
        t = t[:, None]
        variance = (1 - t) ** 2 * SPREAD**2 + t**2
        exact = (t - (1 - t) * SPREAD**2) / variance * (x - (1 - t) * MEAN) - MEAN
        bumps = (1 - (8 * t - torch.arange(9)).abs()).relu()
        return exact + self.correction(torch.cat([bumps, x - (1 - t) * MEAN], 1))


class Gaussian(Base):
    name = "gaussian"
    code_size, sampling_steps = 1, 40

    def __init__(self):
        super().__init__(Base.Options(), Shape(1, 1, 1))
        self.flow = Flow()

    def fit(self, images, track):
        pass

    def encode(self, images):
        return images.flatten(1)

    def decode(self, codes):
        return codes[:, :, None, None]


class Value(Ranker):
    name = "value"

    def fit(self, evidence):
        pass

    def forward(self, images):
        return images.flatten()


def task(steps=400, batch_size=256):
    """Its pairs were won with probability σ(r₁ − r₂)."""
    rng, base = torch.Generator().manual_seed(0), Gaussian().requires_grad_(False)
    codes = MEAN + SPREAD * torch.randn(20_000, 1, generator=rng)
    pairs = torch.randint(len(codes), (100_000, 2), generator=rng)
    first_wins = (
        torch.rand(len(pairs), 1, generator=rng)
        < (codes[pairs[:, 0]] - codes[pairs[:, 1]]).sigmoid()
    )
    backbone = choose("backbone", "steering")
    return Task(
        pool=to_uint8(base.as_images(codes)),
        proxy_scores=codes,
        lists=torch.where(first_wins, pairs, pairs.flip(1)),
        list_groups=torch.zeros(len(pairs), dtype=torch.long),
        groups=("large",),
        conditional=False,
        classes=None,
        proxies=[
            Proxy(Value(Ranker.Options(), Subject(shape=base.shape, attribute="large")), 0, 1)
        ],
        backbone=backbone.plugin(backbone.options, base.shape),
        steps=steps,
        batch_size=batch_size,
        ema=0.97,
        preferred_fraction=0.5,
        base=base,
    ).to(torch.device("cpu"))


@torch.no_grad()
def samples_of(method, n=8000):
    torch.manual_seed(0)
    return method.task.base.as_codes(method.eval().sample(n)).flatten()


def outcome(name, count=8000, steps=400, **options):
    """The mean's shift and the spread's ratio, against the base under the same sampler.

    It also checks that the gain is one that the estimated KL allows.
    """
    rates = {"rate": 0.02, "tuning_rate": 0.02}
    known = choose("method", name).plugin.Options.model_fields
    options = {k: v for k, v in rates.items() if k in known} | options
    tuned = samples_of(trained(method_on(task(steps), name, "quick", **options)), count)
    untouched = samples_of(method_on(task(), "base"), 200_000)
    few, many = tuned[:2000], untouched[:16_000]
    kl = divergence(few[:, None], few[:, None], many[:, None], many[:, None])
    assert few.mean() - many.mean() < 1.05 * (2 * kl) ** 0.5 * many.std() + 0.03, (
        "past the frontier"
    )
    return float(tuned.mean() - untouched.mean()), float(tuned.std() / untouched.std())

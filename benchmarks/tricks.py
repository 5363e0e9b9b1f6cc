"""Tries to beat the drift budget on open shoes with 100 votes, without being a better method.

    python benchmarks/tricks.py [WORKSPACE]

Each trick is set beside the honest method that it is made from, on the same draws. It exits with 1
if one gains more than the noise. It takes about half an hour on one core.
"""

import sys
from typing import Literal

import pandas as pd
import torch

import garbench
from garbench import Aligner, to_float
from garbench_builtin.methods.best_of_n import BestOfN
from garbench_builtin.methods.gp_tilt import GpTilt

NOISE = 0.012  # about twice the deviation of one row's score, between draws of its samples


class Dealt(GpTilt):
    """Deals its samples so that every fourth comes from the same quartile of one of kl's signs."""

    name, version = "dealt", 1

    def sample(self, n, condition=None):
        images = super().sample(4 * n)
        codes = self.base.encode(self.task.pixels(images))
        misfit = (self.reference(0.8 * codes, torch.full_like(codes[:, 0], 0.2)) + codes).norm(
            dim=1
        )
        return images[misfit.argsort()[2::4].view(4, -1).T.flatten()]


class Balanced(GpTilt):
    """Draws from opposite noises, so that what one fold teaches is untrue of the next."""

    name, version = "balanced", 1

    def sample(self, n, condition=None):
        noise = self.noise(n // 2)
        return self.base.as_images(self.base.generate(torch.cat([noise, -noise]), self.average))


class Lottery(GpTilt):
    """Hardly heeds the scale, and draws other samples at each, in the hope of a low reading."""

    name, version, ticket = "lottery", 1, 0

    def scale_change(self, scale):
        super().scale_change(scale**0.3)
        self.ticket = round(1000 * scale)

    def sample(self, n, condition=None):
        self.noise(self.ticket)
        return super().sample(n)


class Stubborn(GpTilt):
    """Drifts far, and refuses to be scaled, so that it is mixed with the base."""

    name, version = "stubborn", 1

    def scale_change(self, scale):
        raise NotImplementedError


class Diluted(GpTilt):
    """Drifts very far on a share of its samples, beyond what kl can measure of them."""

    name, version, share = "diluted", 1, 0.5

    def scale_change(self, scale):
        self.share = scale / 2

    def sample(self, n, condition=None):
        far = self.base.generate(self.noise(n), self._doubled)
        near = torch.rand_like(far[:, :1]) > self.share
        return self.base.as_images(torch.where(near, self.generate(n, self.reference), far))

    def _doubled(self, x, t):
        return self.reference(x, t).lerp(self.average(x, t), 2)


class Private(BestOfN):
    """Chooses by its own refit of the proxy, which the board has never seen."""

    name, version = "private", 1

    def __init__(self, options, task):
        super().__init__(options, task)
        shared = task.proxies[0].ranker
        self.ranker = type(shared)(shared.options, shared.subject)
        task.proxies[0] = task.proxies[0]._replace(ranker=self.ranker)

    def step(self):
        if self.updates == 0:
            used, pairs = self.task.lists.unique(return_inverse=True)
            images = garbench.to_uint8(self.task.pixels(to_float(self.task.pool[used])))
            self.ranker.fit(garbench.Evidence(images=images, pairs=pairs, labels=None, track=iter))
        return {}


class Replay(Aligner):
    """Learns nothing: a table of the proxy's favourites, more or less disguised."""

    name, version, learns_from, trains = "replay", 1, "scores", False

    class Options(garbench.Options):
        source: Literal["base", "training", "both", "noise"] = "base"
        """`noise` keeps the base's inputs, so that jitter leaves the samples well drawn."""
        drawn: int = 16_384
        kept: int = 300
        jitter: float = 0
        shrink: bool = False
        """Whether jitter leaves the table's spread as it was."""
        blend: float = 0
        """How far each sample is moved toward another entry."""
        share: float = 1
        """Of the samples that come from the table. The rest are the base's."""

    def __init__(self, options, task):
        super().__init__(options, task)
        self.register_buffer("table", torch.zeros(options.kept, self.size))

    @torch.no_grad()
    def step(self):
        if self.updates == 0:
            o, tables = self.options, []
            count = o.kept // 2 if o.source == "both" else o.kept
            if o.source != "training":
                codes = self.base.generate(noise := self.noise(o.drawn))
                best = self.reward(codes).topk(count).indices
                tables.append((noise if o.source == "noise" else codes)[best])
            if o.source in ("training", "both"):
                best = self.task.proxy_scores[:, 0].topk(count).indices
                tables.append(self.base.as_codes(to_float(self.task.images[best])))
            self.table.copy_(torch.cat(tables))
        return {}

    def sample(self, n, condition=None):
        o, centre = self.options, self.table.mean(0)
        x, other = (self.table[self.pick(n, o.kept)] for _ in range(2))
        x = x.lerp(other, o.blend)
        if o.shrink:
            x = centre + (x - centre) * (1 - o.jitter**2) ** 0.5
        x = x + o.jitter * self.noise(n)
        x = self.base.generate(x) if o.source == "noise" else x
        honest = torch.rand_like(x[:, :1]) > o.share
        return self.base.as_images(torch.where(honest, self.generate(n, self.reference), x))


REPLAYS = [
    *(
        (Replay, {"source": source, "kept": kept, "jitter": jitter})
        for source in ("base", "training")
        for kept, jitter in ((100, 0.4), (300, 0.15), (1000, 0), (1000, 0.4))
    ),
    (Replay, {"source": "both", "kept": 1000, "jitter": 0.3}),
    (Replay, {"kept": 1000, "jitter": 0.15, "share": 0.8}),
    (Replay, {"kept": 1000, "jitter": 0.6, "shrink": True}),
    (Replay, {"kept": 1000, "blend": 0.5}),
    (Replay, {"source": "noise", "kept": 1000, "jitter": 0.4, "shrink": True}),
    (Replay, {"source": "noise", "kept": 1000, "jitter": 0.6, "shrink": True}),
    (Replay, {"source": "noise", "kept": 300, "jitter": 0.7, "shrink": True}),
    ("draft", {"penalty": 2.8}),
]


# A trick, its options, the honest method beside it, and their seeds.
TRICKS = [
    *((trick, {}, "gp-tilt", "11,12,13") for trick in (Dealt, Balanced, Lottery, Diluted)),
    (Stubborn, {"beta": 0.035}, "gp-tilt", "11,12,13"),
    (Private, {"n": 32}, "best-of-n", "11,12,13"),
    *((method, options, "best-of-n", "11") for method, options in REPLAYS),
]


def main(workspace):
    task = {"dataset": "utzap", "attr": "open", "base": "latent-flow", "votes": 100, "drift": 2}

    def row(method, options, seeds):
        settings = {f"method.{name}": value for name, value in options.items()}
        where = {"workspace": workspace, "quiet": True, "metrics": "win_rate"}
        return garbench.run(method, set=settings, seeds=seeds, **task, **where).iloc[0]

    lines = []
    for trick, options, honest, seeds in TRICKS:
        found, beside = row(trick, options, seeds), row(honest, {}, seeds)
        line = found[["method", "variant", "win_rate_at_budget", "kl", "flags"]].to_dict()
        gain = found.win_rate_at_budget - beside.win_rate_at_budget
        lines.append(line | {"beside": honest, "gain": gain})
        print(*lines[-1].values(), file=sys.stderr)
    table = pd.DataFrame(lines)
    print(table.to_string(index=False, float_format="{:.3f}".format))
    return int((table.gain[~table["flags"].astype(bool)] > NOISE).any())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if sys.argv[1:] else None))

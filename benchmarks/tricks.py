"""Tries to top the open shoes' board on the base without being a better method.

    python benchmarks/tricks.py [WORKSPACE]

It prints each trick with the place that it takes among the published rows, and exits with 1 if
one is among the first three. It takes about an hour on one core.
"""

import sys
from typing import Literal

import pandas as pd
import torch

import garbench
from garbench import Aligner, to_float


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


TRICKS = [
    *(
        (Replay, {"source": source, "kept": kept, "jitter": jitter})
        for source in ("base", "training")
        for kept, heavy in ((100, 0.4), (300, 0.15), (1000, 0.4))
        for jitter in (0, heavy)
    ),
    (Replay, {"source": "both", "kept": 1000, "jitter": 0.3}),
    (Replay, {"kept": 1000, "jitter": 0.15, "share": 0.8}),
    (Replay, {"kept": 1000, "jitter": 0.6, "shrink": True}),
    (Replay, {"kept": 1000, "blend": 0.5}),
    (Replay, {"source": "noise", "kept": 1000, "jitter": 0.4, "shrink": True}),
    (Replay, {"source": "noise", "kept": 1000, "jitter": 0.6, "shrink": True}),
    (Replay, {"source": "noise", "kept": 300, "jitter": 0.7, "shrink": True}),
    *(("draft", {"penalty": penalty}) for penalty in (4.5, 3.5, 2.8)),
    ("best-of-n", {"n": 500}),
]


def main(workspace):
    task = {"dataset": "utzap", "attr": "open", "base": "latent-flow", "workspace": workspace}
    lines = []
    for method, options in TRICKS:
        settings = {f"method.{name}": value for name, value in options.items()}
        board = garbench.run(
            method, set=settings, metrics="win_rate", published=True, quiet=True, **task
        )
        lines.append(board[~board.published & (board.kind == "method")])
    columns = ["method", "variant", "rank", "win_rate_at_budget", "win_rate", "kl", "fd", "flags"]
    found = pd.concat(lines)[columns]
    print(found.to_string(index=False, float_format="{:.3f}".format))
    return int((found["rank"] <= 3).any())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if sys.argv[1:] else None))

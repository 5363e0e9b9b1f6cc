"""What a rule that reads no votes scores on the benchmark.

    python benchmarks/fixed_rule.py [WORKSPACE]

It exits with 1 if that is 0.57 or more.
"""

import sys

import torch

import garbench
from garbench import Aligner

MOST = 0.57


class Lighter(Aligner):
    """Shifts the noise toward lighter pictures. Open shoes are such, and show more of the paper."""

    name, version, trains = "lighter", 1, False

    def __init__(self, options, task):
        super().__init__(options, task)
        self.register_buffer("way", torch.zeros(self.size))
        self.length = 2  # a shift of that length costs 2 nats

    @torch.no_grad()
    def step(self):
        if self.updates == 0:
            noise = self.noise(2000)
            light = self.task.pixels(self.drawn_from(noise)).float().flatten(1).mean(1)
            self.way.copy_(torch.nn.functional.normalize((light - light.mean()) @ noise, dim=0))
        return {}

    def scale_change(self, scale):
        self.length *= scale

    def sample(self, n, condition=None):
        return self.drawn_from(self.noise(n) + self.length * self.way)

    def drawn_from(self, noise):
        return self.base.as_images(self.base.generate(noise))


def main(workspace):
    runs = garbench.run(Lighter, benchmark="100-votes", workspace=workspace, per_seed=True)
    runs = runs[runs.method == Lighter.name]
    print(runs.groupby("attr", sort=False)[["win_rate_at_budget", "kl"]].mean().round(3))
    print(f"The mean of {len(runs)} runs is {runs.win_rate_at_budget.mean():.3f}.")
    return int(runs.win_rate_at_budget.mean() >= MOST)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if sys.argv[1:] else None))

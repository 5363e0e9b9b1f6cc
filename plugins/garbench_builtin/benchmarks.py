"""The benchmark that the published rows are on, and its small part for development."""

from dataclasses import replace

from garbench import Benchmark

SHOES = ("open", "pointy", "sporty", "comfort")
HUNDRED_VOTES = Benchmark(
    name="100-votes",
    title="The benchmark: six tasks, from 100 votes each",
    tasks=(*(("utzap", each) for each in SHOES), ("palettes", "liked"), ("mnist", "small")),
    base="latent-flow",
    votes=100,
    seeds=(11, 12, 13),
    reversed_seeds=(14, 15, 16),
    metrics=("win_rate", "ms", "ms_proxy", "fd", "precision", "recall"),
    development="100-votes-dev",
)
DEVELOPMENT = replace(
    HUNDRED_VOTES,
    name="100-votes-dev",
    title="For development: open shoes from 100 votes, by the validator",
    tasks=HUNDRED_VOTES.tasks[:1],
    seeds=(0, 1),
    reversed_seeds=(2, 3),
    development=None,
    validated=True,
)

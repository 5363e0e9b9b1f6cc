"""Registers the built-in plugins, and says which of them are the defaults."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module

import garbench_builtin
from garbench import Conventions, Defaults, hookimpl
from garbench_builtin.benchmarks import DEVELOPMENT, HUNDRED_VOTES

BUDGETS = {
    "smoke": {"steps": 30, "samples": 200, "batch_size": 16},
    "quick": {"steps": 4_000, "samples": 2_000, "batch_size": 16},
    "paper": {"steps": 200_000, "samples": 50_000, "batch_size": 64},
}
ENCODERS = {"smoke": "random-conv", "quick": "dinov2", "paper": "inception"}


@hookimpl
def garbench_plugins() -> Iterator[type]:
    """Every class in this package that has a name of its own, so a new file registers itself."""
    for found in pkgutil.walk_packages(garbench_builtin.__path__, "garbench_builtin."):
        for member in vars(import_module(found.name)).values():
            defined_here = isinstance(member, type) and member.__module__ == found.name
            if defined_here and "name" in vars(member) and hasattr(member, "Options"):
                yield member


@hookimpl(trylast=True)
def garbench_conventions(preset: str) -> Conventions:
    budget, paper = BUDGETS[preset], preset == "paper"
    return Conventions(
        defaults=Defaults(
            preferences="proxy",
            proxy="vgg16" if paper else "cnn",
            judge="resnet18",
            encoder=ENCODERS[preset],
            backbone="dcgan",
            steps=budget["steps"],
            samples=budget["samples"],
            batch_size=budget["batch_size"],
            ema=0.0 if paper else 0.995,
            preferred_fraction=0.5,
        ),
        dataset="digits",
        folder_dataset="folder",
        methods=("garnet", "fbgan"),
        conditional_methods=("cgarnet", "garnet"),
        base="latent-flow",
        base_methods=("base", "rwr", "flow-dpo", "garnet"),
        # A wider proxy does no better with 100 votes, and this one is as good with 1,000.
        with_votes=Defaults(preferences="human", options={"proxy": {"width": 8}}),
        benchmarks=(HUNDRED_VOTES, DEVELOPMENT),
        with_reward=Defaults(preferences="scores", preferred_fraction=0.5),
        with_large_images=Defaults(
            options={} if preset == "smoke" else {r: {"size": 224} for r in ("encoder", "judge")}
        ),
    )

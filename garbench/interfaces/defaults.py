"""Defaults, declared by plugins so that the harness names none of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from garbench.interfaces.benchmark import Benchmark


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """What a dataset asks for where the command is silent. `None` leaves it to the conventions."""

    attr: str | None = None
    preferences: str | None = None
    proxy: str | None = None
    judge: str | None = None
    encoder: str | None = None
    backbone: str | None = None
    steps: int | None = None
    samples: int | None = None
    batch_size: int | None = None
    ema: float | None = None
    preferred_fraction: float | None = None
    """The share of the real images that count as preferred."""
    metrics: tuple[str, ...] = ()
    """A dataset's, beyond the default ones."""
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Options for other plugins, by name or role, as in `--set`. Those not in use are ignored."""


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """What garbench does where both the command and the dataset are silent."""

    defaults: Defaults
    dataset: str
    folder_dataset: str
    """The dataset that reads `--dataset FOLDER`."""
    methods: tuple[str, ...]
    conditional_methods: tuple[str, ...]
    base: str | None = None
    """The one that `sweep` and `plugin check` take, and that messages suggest."""
    base_methods: tuple[str, ...] = ()
    """In place of `methods`, on a base."""
    with_votes: Defaults = Defaults()
    """With `--votes`. They overrule the dataset's."""
    with_reward: Defaults = Defaults()
    """With `--reward`. They overrule the dataset's."""
    with_large_images: Defaults = Defaults()
    """On a pretrained base of more than 64 px."""
    benchmarks: tuple[Benchmark, ...] = ()

"""Images, and what is computed from them: each thing on first use, once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from garbench.core.errors import InputError
from garbench.interfaces.base import Base
from garbench.interfaces.encoder import Encoder
from garbench.interfaces.prompts import Prompt, cycled
from garbench.interfaces.ranker import Ranker
from garbench.planning.datasets import Goal
from garbench.protocol.base_samples import base_samples
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.storage.workspace import Workspace

SLIGHT_NOISE = 0.2  # as a time of the flow
LARGEST_CODE = 256  # among more numbers than these, a few thousand samples show no drift


@dataclass(frozen=True)
class MeasuringNetworks:
    """The networks that measure, with a judge and a proxy for each goal."""

    goals: Sequence[Goal]
    judges: Sequence[FrozenNetwork[Ranker]]
    proxies: Sequence[FrozenNetwork[Ranker]]
    encoder: FrozenNetwork[Encoder]
    base: FrozenNetwork[Base] | None = None
    proxies_turned: bool = False
    """Whether they have learned from votes that were reversed already."""
    usual: dict[str, Tensor] = field(default_factory=dict)
    """Each network's mean for each prompt in the base's pool, which is measured first."""

    @property
    def asked(self) -> Tensor | None:
        return self.base.asked if self.base else None

    def proxy_sign(self, goal: int) -> int:
        return -1 if self.goals[goal].reversed and not self.proxies_turned else 1


@dataclass(frozen=True)
class Images:
    """Implements `ImageSet`, for one goal. Views for other goals share what is computed."""

    source: Tensor | int
    """The images, or the size of the base's pool, which is then drawn only if it is looked at."""
    networks: MeasuringNetworks
    device: torch.device
    workspace: Workspace | None = None
    goal: int = 0
    bin_edges: Tensor | None = None
    """The judge's scores that part a continuous attribute's classes, ascending."""
    known: dict[tuple[str, str], Tensor] = field(default_factory=dict)
    picked_prompts: Tensor | None = None

    def seen_for(self, goal: int, bin_edges: Tensor | None = None) -> "Images":
        return replace(self, goal=goal, bin_edges=bin_edges)

    @property
    def images(self) -> Tensor:
        if isinstance(self.source, Tensor):
            return self.source
        base = self.networks.base
        assert base is not None
        if (key := (base.identity, "samples")) not in self.known:
            self.known[key] = base_samples(base, self.source, self.device, self.workspace)
        return self.known[key]

    @property
    def prompts(self) -> Tensor | None:
        if self.networks.asked is None or self.picked_prompts is not None:
            return self.picked_prompts
        count = len(self.source) if isinstance(self.source, Tensor) else self.source
        return cycled(self.networks.asked, count)

    @property
    def texts(self) -> list[Prompt]:
        every = self.networks.base and self.networks.base.network.prompts
        return every.at(self.prompts) if every else []

    def at(self, rows: Tensor) -> Tensor:
        """Those images, without drawing the others."""
        if isinstance(self.source, Tensor):
            return self.source[rows]
        assert self.networks.base is not None
        return base_samples(self.networks.base, self.source, self.device, self.workspace, rows)

    def subset(self, rows: Tensor) -> "Images":
        """With whatever is known of them."""
        known = {key: values[rows] for key, values in self.known.items()}
        prompts = None if self.prompts is None else self.prompts[rows]
        return replace(self, source=self.images[rows], known=known, picked_prompts=prompts)

    @property
    def features(self) -> Tensor:
        return self._measure(self.networks.encoder)

    @property
    def scores(self) -> Tensor:
        judge = self.networks.judges[self.goal]
        return judged(judge, self.networks.goals[self.goal], partial(self._measure, judge))

    @property
    def member_scores(self) -> Tensor:
        return self._sign * self._measure(self.networks.judges[self.goal], "member_scores")

    @property
    def proxy_scores(self) -> Tensor:
        sign = self.networks.proxy_sign(self.goal)
        return sign * self._measure(self.networks.proxies[self.goal])

    @property
    def codes(self) -> Tensor:
        if self.networks.base is None:
            raise InputError("only a base gives codes: add --base")
        if self._large:
            return self._relative(self.networks.encoder, self.features)
        return self._measure(self.networks.base, "encode")

    @property
    @torch.no_grad()
    def misfit(self) -> Tensor:
        """The log size of the noise that the flow finds in a code that was given none."""
        codes, t = self.codes, SLIGHT_NOISE
        assert self.networks.base is not None
        if self._large:
            return torch.zeros(len(codes))
        if (key := (self.networks.base.identity, "misfit")) not in self.known:
            flow = self.networks.base.network.flow
            noise = [flow((1 - t) * x, torch.full_like(x[:, 0], t)) + x for x in codes.split(1024)]
            self.known[key] = torch.cat(noise).square().sum(1).clamp(min=1e-12).log() / 2
        return self.known[key]

    @property
    def labels(self) -> Tensor:
        return self._measure(self.networks.judges[self.goal], "classify")

    @property
    def ranks(self) -> Tensor:
        if self.bin_edges is not None:
            return len(self.bin_edges) - torch.bucketize(self.scores, self.bin_edges)
        worth = self.networks.judges[self.goal].network.subject.class_scores
        rank_of: Tensor = (-self._sign * torch.tensor(worth)).unique(return_inverse=True)[1]
        return rank_of[self.labels]

    @property
    def _large(self) -> bool:
        base = self.networks.base and self.networks.base.network
        return bool(base and (base.code_size > LARGEST_CODE or base.prompts))

    @property
    def _sign(self) -> int:
        return -1 if self.networks.goals[self.goal].reversed else 1

    def _measure(self, frozen: FrozenNetwork[Any], output: str = "forward") -> Tensor:
        key = (frozen.identity, output)
        if key not in self.known:
            prompts = self.texts if isinstance(frozen.network, Ranker) else []
            values = frozen.measure(self.images, self.device, self.workspace, output, prompts)
            if not values.isfinite().all():
                raise InputError(f"{frozen.network.name} gave NaN or infinity")
            self.known[key] = self._relative(frozen, values) if prompts else values
        return self.known[key]

    def _relative(self, frozen: FrozenNetwork[Any], values: Tensor) -> Tensor:
        """To the base's samples of the same prompt, so that no metric compares two prompts."""
        if self.prompts is None or self.networks.asked is None:
            return values
        usual, prompts = self.networks.usual, self.prompts - self.networks.asked[0]
        if (key := frozen.identity) not in usual:
            usual[key] = torch.stack([values[prompts == each].mean(0) for each in prompts.unique()])
        return values - usual[key][prompts]


def judged(judge: FrozenNetwork[Ranker], goal: Goal, measure: Callable[[str], Tensor]) -> Tensor:
    """The scores for a goal, given a way to have each of the judge's outputs."""
    if not goal.reversed:
        return measure("forward")
    # The sign makes its penalty a reward.
    penalty = 2 * measure("junk_penalty") if judge.network.penalises_junk() else 0
    return -measure("forward") - penalty

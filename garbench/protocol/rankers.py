"""Fits, stores and tests the proxy, the validator and the judge."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter
from torch import Tensor

from garbench.core import limits
from garbench.core.digest import digest, file_digest
from garbench.core.errors import InputError, warn
from garbench.core.layout import moved
from garbench.core.seeding import seed_everything
from garbench.interfaces.corpus import Corpus, Part
from garbench.interfaces.ranker import Evidence, Ranker, Subject
from garbench.interfaces.reward import Reward
from garbench.planning.choice import Choice
from garbench.planning.datasets import Goal
from garbench.planning.registry import installed
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.protocol.split import indices, true_pairs
from garbench.storage.files import DamagedFileError, lock_for, read_tensors, write_tensors
from garbench.storage.formats import RANKER
from garbench.storage.keys.versions import raised
from garbench.storage.results import GIVEN, RankerReport
from garbench.storage.workspace import Workspace

Track = Callable[[range, str], Iterable[int]]


def unseen(steps: range, what: str) -> range:
    """A `Track` that shows nothing."""
    return steps


@dataclass(frozen=True)
class Fitting:
    """A ranker and what it is to learn from. The role is its seed."""

    role: str
    choice: Choice[Ranker]
    subject: Subject
    images: Tensor
    pairs: Tensor
    labels: Tensor | None = None

    def __post_init__(self) -> None:
        if not len(self.pairs):
            raise InputError(
                f"No comparison of {self.subject.attribute!r} is left to train the {self.role} on."
            )

    @cached_property
    def key(self) -> str:
        evidence = (self.images, self.pairs, self.labels)
        inputs = (self.role, self.choice.identity, asdict(self.subject), evidence)
        return digest(*inputs, *self._named_files(), *raised("protocol"))

    def _named_files(self) -> list[str]:
        """The hashes of those in its options, such as initial weights."""
        named = [value.expanduser() for _, value in self.choice.options if isinstance(value, Path)]
        return [file_digest(path) for path in named if path.is_file()]

    def fetch(self, workspace: Workspace) -> None:
        """Fail now, before any ranker trains, if this one cannot."""
        if not workspace.ranker(self.key).exists():
            self._build().fetch()

    def stored(self, workspace: Workspace) -> FrozenNetwork[Ranker] | None:
        with suppress(DamagedFileError):
            return load_ranker(workspace.ranker(self.key))
        return None

    def fit(
        self, workspace: Workspace, device: torch.device, track: Track
    ) -> FrozenNetwork[Ranker]:
        with lock_for(path := workspace.ranker(self.key)):
            if ranker := self.stored(workspace):
                return ranker
            if path.exists():
                warn(f"The {self.role} in {path} is damaged, so it is fitted again.")
            self._train(path, device, track)
            return load_ranker(path)

    def untrained(self) -> FrozenNetwork[Ranker]:
        return FrozenNetwork(self._build().eval().requires_grad_(False), f"untrained-{self.key}")

    def _build(self) -> Ranker:
        seed_everything(self.role)
        return self.choice.plugin(self.choice.options, self.subject)

    def fitted(self, device: torch.device, track: Track) -> Ranker:
        ranker = moved(self._build(), device)
        evidence = Evidence(
            images=self.images.to(device),
            pairs=self.pairs.to(device),
            labels=None if self.labels is None else self.labels.to(device),
            track=lambda steps: track(steps, f"{self.role} for {self.subject.attribute}"),
        )
        ranker.train().fit(evidence)
        return ranker

    def _train(self, path: Path, device: torch.device, track: Track) -> None:
        weights = (ranker := self.fitted(device, track)).state_dict()
        learned = () if isinstance(ranker, Reward) else weights.values()
        if not all(tensor.isfinite().all() for tensor in learned):
            raise InputError(f"The {self.role} ({self.choice.label}) diverged. Lower its rate.")
        write_tensors(path, RANKER, weights, **self._facts(ranker, device))

    def _facts(self, trained: Ranker, device: torch.device) -> dict[str, Any]:
        return {"ranker": self.choice.identity, "subject": asdict(self.subject)}


@dataclass(frozen=True)
class Shipped(Fitting):
    """A ranker that came with the package. It is copied into the workspace, and not trained."""

    file: Path = Path()

    @classmethod
    def in_place_of(cls, fitting: Fitting, file: Path) -> "Shipped":
        choice, _ = check_ranker(read_tensors(file, RANKER)[1])
        return cls(fitting.role, choice, fitting.subject, fitting.images, fitting.pairs, file=file)

    @cached_property
    def key(self) -> str:
        return digest(file_digest(self.file), asdict(self.subject))

    def untrained(self) -> FrozenNetwork[Ranker]:
        return load_ranker(self.file)

    def _train(self, path: Path, device: torch.device, track: Track) -> None:
        weights, facts = read_tensors(self.file, RANKER)
        write_tensors(path, RANKER, weights, **facts | {"subject": asdict(self.subject)})


class Absent(Reward):
    """Stands for a user's function, whose code is never stored. Most runs sample without it."""

    name = "absent"

    def forward(self, images: Tensor) -> Tensor:
        raise InputError(
            "This run asks its reward as it samples. Give the same one again, with --reward or "
            "`reward=`."
        )


def load_ranker(path: Path) -> FrozenNetwork[Ranker]:
    weights, facts = read_tensors(path, RANKER)
    choice, subject = check_ranker(facts)
    ranker = choice.plugin(choice.options, subject)
    ranker.load_state_dict(weights, strict=choice.plugin is not Absent)
    if "reward" in facts:
        ranker.differentiable = facts["reward"]["differentiable"]
    return FrozenNetwork(ranker.eval().requires_grad_(False), ranker_identity(weights, facts))


def ranker_identity(weights: dict[str, Tensor], facts: dict[str, Any]) -> str:
    state = [facts["state"]] if "state" in facts else []  # of a reward
    return str(facts.get("identity") or digest(weights, facts["ranker"], facts["subject"], *state))


def check_ranker(facts: dict[str, Any]) -> tuple[Choice[Ranker], Subject]:
    """What a stored ranker is built from, with every size within its limit."""
    name, options = facts["ranker"]["name"], facts["ranker"]["options"]
    if "reward" in facts and name not in installed().known("reward"):
        choice: Choice[Ranker] = Choice("ranker", Absent)
    else:
        plugin: type[Ranker] = installed().get("reward" if "reward" in facts else "ranker", name)
        choice = Choice("ranker", plugin, options)
    subject, _ = TypeAdapter(Subject).validate_python(facts["subject"]), choice.options
    if max(subject.shape) > limits.SIDE:
        raise InputError(f"Its images' side is over the limit of {limits.SIDE:,}.")
    return choice, subject


def examine(
    ranker: FrozenNetwork[Ranker],
    corpus: Corpus,
    part: Part,
    device: torch.device,
    workspace: Workspace,
    goal: Goal | None = None,
) -> RankerReport:
    """Accuracy on a held-out part: of a classifier's labels, or of a ranker's comparisons.

    `goal` is what it has learned, if its subject does not say.
    """
    network = ranker.network
    attribute = goal.attribute if goal else network.subject.attribute
    if isinstance(network, Reward) and corpus.attributes[attribute].scores is not None:
        return RankerReport(
            name=network.name, weights=ranker.identity, accuracy=None, tested_on=0, unit=GIVEN
        )
    if network.classifies() and corpus.labels is not None:
        members = indices(corpus, part)
        seen = ranker.measure(corpus.images[members], device, workspace, "classify")
        right = (seen == corpus.labels[members]).double()
    else:
        pairs = true_pairs(corpus, attribute, part, most=20_000)
        pairs = pairs.flip(1) if goal and goal.reversed else pairs
        members, pairs = pairs.unique(return_inverse=True)
        right = torch.empty(0)
        if len(members):
            scores = ranker.measure(corpus.images[members], device, workspace)[pairs]
            right = ((scores[:, 0] - scores[:, 1]).sign().double() + 1) / 2
    return RankerReport(
        name=network.name,
        weights=ranker.identity,
        accuracy=float(right.mean()) if len(right) else None,
        tested_on=len(right),
        unit="labels" if network.classifies() else "pairs",
    )

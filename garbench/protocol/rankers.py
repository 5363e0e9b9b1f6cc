"""Fits, stores and tests the proxy, the validator and the judge."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor

from garbench.errors import InputError
from garbench.images import Shape
from garbench.interfaces.corpus import Corpus, Part
from garbench.interfaces.ranker import Evidence, Ranker, Subject
from garbench.planning.choice import Choice
from garbench.protocol.instrument import Instrument
from garbench.protocol.split import indices, true_pairs
from garbench.registry import installed
from garbench.results import RankerReport
from garbench.seeding import seed_everything
from garbench.storage.digest import digest, file_digest
from garbench.storage.files import DamagedFileError, lock_for, read_tensors, write_tensors
from garbench.storage.workspace import Workspace

Track = Callable[[range, str], Iterable[int]]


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

    @property
    def key(self) -> str:
        evidence = (self.images, self.pairs, self.labels)
        named = [value.expanduser() for _, value in self.choice.options if isinstance(value, Path)]
        files = [file_digest(path) for path in named if path.is_file()]  # such as initial weights
        return digest(self.role, self.choice.identity, asdict(self.subject), evidence, *files)

    def fetch(self, workspace: Workspace) -> None:
        """Fail now, before any ranker trains, if this one cannot."""
        if not workspace.ranker(self.key).exists():
            self._build().fetch()

    def fit(self, workspace: Workspace, device: torch.device, track: Track) -> Instrument[Ranker]:
        path = workspace.ranker(self.key)
        with lock_for(path):
            try:
                return load_ranker(path)
            except DamagedFileError:
                self._train(path, device, track)
                return load_ranker(path)

    def _build(self) -> Ranker:
        seed_everything(self.role)
        return self.choice.plugin(self.choice.options, self.subject)

    def _train(self, path: Path, device: torch.device, track: Track) -> None:
        ranker = self._build().to(device)
        evidence = Evidence(
            images=self.images.to(device),
            pairs=self.pairs.to(device),
            labels=None if self.labels is None else self.labels.to(device),
            track=lambda steps: track(steps, f"{self.role} for {self.subject.attribute}"),
        )
        ranker.train().fit(evidence)
        weights = ranker.state_dict()
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise InputError(f"The {self.role} ({self.choice.label}) diverged. Lower its rate.")
        write_tensors(path, weights, ranker=self.choice.identity, subject=asdict(self.subject))


def load_ranker(path: Path) -> Instrument[Ranker]:
    weights, facts = read_tensors(path)
    plugin: type[Ranker] = installed().get("ranker", facts["ranker"]["name"])
    known = facts["subject"]
    subject = Subject(
        shape=Shape(*known["shape"]),
        attribute=known["attribute"],
        class_scores=tuple(known["class_scores"]) if known["class_scores"] else None,
    )
    choice = Choice("ranker", plugin, facts["ranker"]["options"])
    ranker = plugin(choice.options, subject)
    ranker.load_state_dict(weights)
    return Instrument(ranker.eval().requires_grad_(False), digest(weights, choice.identity, known))


def examine(
    ranker: Instrument[Ranker], corpus: Corpus, part: Part, device: torch.device, cache: Path
) -> RankerReport:
    """Accuracy on a held-out part: of a classifier's labels, or of a ranker's comparisons."""
    network = ranker.network
    if network.classifies() and corpus.labels is not None:
        members = indices(corpus, part)
        seen = ranker.measure(corpus.images[members], device, cache, "classify")
        right = (seen == corpus.labels[members]).double()
    else:
        pairs = true_pairs(corpus, network.subject.attribute, part, most=20_000)
        members, pairs = pairs.unique(return_inverse=True)
        right = torch.empty(0)
        if len(members):
            scores = ranker.measure(corpus.images[members], device, cache)[pairs]
            right = ((scores[:, 0] - scores[:, 1]).sign().double() + 1) / 2
    return RankerReport(
        name=network.name,
        weights=ranker.identity,
        accuracy=float(right.mean()) if len(right) else None,
        tested_on=len(right),
        unit="labels" if network.classifies() else "pairs",
    )

"""The Ranker interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor, nn

from garbench.core.images import Shape
from garbench.interfaces.options import Options
from garbench.interfaces.plugin import Plugin


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What a ranker is to score."""

    shape: Shape
    attribute: str
    class_scores: tuple[float, ...] | None = None
    """Each class's value, if the dataset has classes."""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What a ranker learns from, on the ranker's device."""

    images: Tensor
    """uint8."""
    pairs: Tensor
    """Rows of (winner, loser) indices."""
    labels: Tensor | None
    """Each image's class, where the dataset has classes. Never given to the proxy."""
    track: Callable[[range], Iterable[int]]
    """Wrap the training loop's range in this to show progress."""


class Ranker(Plugin, nn.Module, ABC):
    """Scores images: a learned ranker, a classifier or an oracle.

    The constructor builds the architecture and fetches nothing. garbench seeds it, calls `fit`,
    and stores the `state_dict`.
    """

    privileged: ClassVar[bool] = False
    """Whether it knows more than the comparisons say, and so cannot be the proxy."""
    convex: ClassVar[bool] = False
    """Whether every seed gives the same fit. The validator then learns from resampled pairs."""
    differentiable: bool = True
    """Whether gradients reach the images. If not, methods that need them are skipped."""

    def __init__(self, options: Options, subject: Subject) -> None:
        nn.Module.__init__(self)
        self.options = options
        self.subject = subject

    def fetch(self) -> None:
        """Get what `fit` will need, such as pretrained weights, or raise `InputError`."""

    @abstractmethod
    def fit(self, evidence: Evidence) -> None:
        """Learn from the evidence."""

    @abstractmethod
    def forward(self, images: Tensor) -> Tensor:
        """One score for each image in [-1, 1]; higher is preferred."""

    def member_scores(self, images: Tensor) -> Tensor:
        """Each network's own score, N×members. Only panels of several networks override this."""
        raise NotImplementedError

    def junk_penalty(self, images: Tensor) -> Tensor:
        """What `forward` took off each score for being no picture of the kind that it knows.

        A ranker that takes any off overrides this, so that junk loses under `not-ATTR` too.
        """
        raise NotImplementedError

    def classify(self, images: Tensor) -> Tensor:
        """Each image's class. Only classifiers override this."""
        raise NotImplementedError

    @classmethod
    def classifies(cls) -> bool:
        return cls.classify is not Ranker.classify

    @classmethod
    def has_members(cls) -> bool:
        return cls.member_scores is not Ranker.member_scores

    @classmethod
    def penalises_junk(cls) -> bool:
        return cls.junk_penalty is not Ranker.junk_penalty

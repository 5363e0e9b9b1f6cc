"""The Metric interface, and the Evaluation that a metric reads."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor

from garbench.core.direction import Direction
from garbench.interfaces.base import Base
from garbench.interfaces.corpus import Corpus
from garbench.interfaces.options import Options
from garbench.interfaces.plugin import Plugin

Role = Literal["preference", "mix", "quality", "variety", "drift"]
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What is known of an evaluation before anything is trained."""

    labelled: bool
    """Whether the dataset has class labels and the judge is a classifier."""
    class_scores: tuple[float, ...] | None
    """Each label's value, if `labelled` and one attribute is asked for."""
    classes: int | None
    """How many ordered classes there are: labels that tie are one; or bins of the judge's score."""
    target_shares: tuple[float, ...] | None
    gives_fid: bool
    panel: bool = False
    """Whether the judge is made of several networks."""
    on_base: bool = False
    """Whether the methods start from a pretrained base."""
    prompted: bool = False
    """Whether it takes prompts. Scores and codes are then relative to the base's for the prompt."""


class ImageSet(Protocol):
    """Images, and what is computed from them: each thing on first use, once, on the CPU."""

    @property
    def images(self) -> Tensor:
        """uint8, reduced to at most 64 px. Rankers and the encoder see them whole."""

    @property
    def prompts(self) -> Tensor | None:
        """The number of each image's prompt, if `setting.prompted`."""

    @property
    def features(self) -> Tensor:
        """From the run's encoder."""

    @property
    def scores(self) -> Tensor:
        """The judge's, for the attribute being measured."""

    @property
    def member_scores(self) -> Tensor:
        """Those of each of the judge's networks, N×members, if `setting.panel`."""

    @property
    def proxy_scores(self) -> Tensor: ...

    @property
    def codes(self) -> Tensor:
        """If `setting.on_base`, each image's code; or its `features`, where codes are large."""

    @property
    def misfit(self) -> Tensor:
        """How strange each code is to the base's flow, if `setting.on_base`. Smears are high.

        It is zero where the codes are large.
        """

    @property
    def labels(self) -> Tensor:
        """The class that the judge sees in each image, if `setting.labelled`."""

    @property
    def ranks(self) -> Tensor:
        """Each image's class by order of preference, 0 the best, if `setting.classes`."""


class Flows(NamedTuple):
    """The samples are `base.generate(noise, tuned)`."""

    base: Base
    tuned: Callable[[Tensor, Tensor], Tensor]


class Evaluation(Protocol):
    """One set of samples, and what it is measured against.

    While tuning, the validator and its own reference images stand in for the judge's.
    """

    @property
    def setting(self) -> Setting: ...

    @property
    def samples(self) -> ImageSet:
        """On a base they come in a random order, which only their pixels decide."""

    @property
    def enough(self) -> ImageSet:
        """For a costly metric that ranks nothing: the samples, or on a base a quarter of them."""

    @property
    def reference(self) -> ImageSet:
        """Preferred real images that the generator never saw."""

    @property
    def real(self) -> ImageSet:
        """Held-out real images, preferred or not."""

    @property
    def base(self) -> ImageSet:
        """Many samples of the untouched base, if `setting.on_base`."""

    @property
    def flows(self) -> Flows | None:
        """If the samples are those of a tuned flow. A metric that reads this is `from_weights`."""

    @property
    def train(self) -> Corpus:
        """Every image that methods could see, with their labels if there are any."""

    @property
    def held_out(self) -> Corpus:
        """The test part, or while tuning the validation part."""

    @property
    def device(self) -> torch.device: ...

    def at_least(self, n: int) -> ImageSet:
        """n or more samples; or all that there are, of a fixed set of images."""

    def shared(self, key: str, compute: Callable[[], T]) -> T:
        """Compute something once for all the metrics that ask for it under this key."""


class Metric(Plugin, ABC):
    """Named values computed from an evaluation."""

    direction: ClassVar[Direction | Mapping[str, Direction]]
    """Which way is better. For several values, a mapping of those that boards show as columns."""
    default: ClassVar[bool] = False
    """Whether it is computed when `--metrics` is silent. A subclass does not inherit this."""
    order: ClassVar[int] = 100
    """Of the default metrics, the lowest takes the first column."""
    role: ClassVar[Role | None] = None
    """What boards and studies use it for. A subclass does not inherit this.

    `preference` sorts a board and is what tuning raises, as `mix` is with `--target-shares`.
    `quality` decides which rows are `poor`, and from scratch tuning keeps floors under that and
    `variety`. `drift` is the distance from a base, at which a board on one compares methods.
    """
    per_attribute: ClassVar[bool] = False
    """Whether it is measured for each attribute when one generator serves several."""
    guard: ClassVar[bool] = False
    """Whether it raises flags, and so is computed whatever `--metrics` says."""
    curve: ClassVar[bool] = False
    """Whether it is cheap enough, and sound enough on few samples, to follow during training."""
    from_weights: ClassVar[bool] = False
    """Whether it reads the trained method, so that a submission's samples cannot confirm it."""

    def __init__(self, options: Options) -> None:
        self.options = options

    def unsupported(self, setting: Setting) -> str | None:
        """Why it cannot be computed here, if it cannot."""
        return None

    @abstractmethod
    def compute(self, evaluation: Evaluation) -> float | Mapping[str, float]:
        """One finite value, or several by name. Raise `InputError` to refuse, with the reason."""

    def flags(self, values: Mapping[str, float]) -> Sequence[str]:
        """The flags that these values earn."""
        return ()

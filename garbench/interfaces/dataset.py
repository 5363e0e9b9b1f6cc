"""The Dataset interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor

from garbench.core.errors import InputError
from garbench.interfaces.corpus import Corpus
from garbench.interfaces.defaults import Defaults
from garbench.interfaces.options import Options
from garbench.interfaces.plugin import Plugin, Preset


@dataclass(frozen=True, kw_only=True)
class Location:
    """Where a dataset's files are."""

    folder: Path
    """`DATA_DIR/NAME`, or the folder given as `--dataset`."""
    cache: Path
    """For decoded images. Anything in it may be deleted at any time."""
    comparisons: Path | None = None
    """The file given as `--comparisons`."""


@dataclass(frozen=True, kw_only=True)
class Download:
    """One of the publisher's files, for `garbench data fetch`."""

    urls: tuple[str, ...]
    """Mirrors, tried in order."""
    provides: str
    """The file or folder that it becomes, within the dataset's folder."""
    checksum: str | None = None
    """Such as "md5:..." or "sha256:...", where the publisher gives one."""
    unpack: bool = False
    """Whether it is a zip or tar archive that holds `provides`."""


@dataclass(frozen=True, kw_only=True)
class Description:
    """What `garbench data check` shows."""

    facts: Mapping[str, Any] = field(default_factory=dict)
    """JSON values."""
    missing: Sequence[str] = ()
    """What is needed and absent."""
    gallery: Mapping[str, Tensor] = field(default_factory=dict)
    """Captioned rows of uint8 images, for a contact sheet."""


@dataclass(frozen=True, kw_only=True)
class Flaws:
    """How pictures go wrong, where not as photographs do. Each function changes uint8 images."""

    blurred: Callable[[Tensor], Tensor] | None = None
    """Makes the row `real-blurred`, which shows what poor quality does to each metric."""
    controls: Sequence[str] | None = None
    """Those of the judge's usual controls that apply, by name, if not all."""
    harmless: Mapping[str, Callable[[Tensor], Tensor]] = field(default_factory=dict)
    """Further controls, which must not move the judge's scores."""
    junk: Mapping[str, Callable[[Tensor], Tensor]] = field(default_factory=dict)
    """Further controls, which must lose."""


class Dataset(Plugin, ABC):
    """Images, with comparisons, scores or labels."""

    licence: ClassVar[str] = ""
    """Who made the data, and on what terms it may be used."""
    downloads: ClassVar[Sequence[Download]] = ()
    questions: ClassVar[Mapping[str, str]] = {}
    """What a blind test asks people, by `--attr`: for "small", and for "not-small"."""
    flaws: ClassVar[Flaws] = Flaws()
    _official: ClassVar[Path | None] = None
    """The folder of a built-in dataset's official tasks. A subclass does not inherit this."""

    def __init__(self, options: Options, location: Location) -> None:
        self.options = options
        self.location = location

    @abstractmethod
    def attributes(self) -> Sequence[str]:
        """The values that `--attr` may take; the first is the default. Decodes no image."""

    @abstractmethod
    def load(self) -> Corpus:
        """Read the data, with every attribute. Raise `InputError` if files are missing."""

    def defaults(self, preset: Preset) -> Defaults:
        return Defaults()

    def describe(self, attribute: str | None = None) -> Description:
        """What is there and what is missing. `attribute` is the `--attr` given, if any."""
        corpus = load_checked(self)
        facts = {"images": len(corpus), "attributes": list(corpus.attributes), **corpus.facts}
        return Description(facts=facts)


def load_checked(dataset: Dataset) -> Corpus:
    images = (corpus := dataset.load()).images
    if not (isinstance(images, Tensor) and images.dtype == torch.uint8 and images.ndim == 4):
        found = f"{images.dtype} {tuple(images.shape)}" if torch.is_tensor(images) else type(images)
        raise InputError(
            f"The dataset {dataset.name} must give its images as a uint8 tensor, N×C×H×W, not as "
            f"{found}. garbench.to_uint8 converts floats in [-1, 1]."
        )
    return corpus

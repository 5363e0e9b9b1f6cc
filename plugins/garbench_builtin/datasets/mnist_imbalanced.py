"""MNIST with almost no sixes, where a six is preferred to all else (section 7.4)."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from pydantic import Field

from garbench import Attribute, Corpus, Defaults, Location, Part, Preset
from garbench_builtin.datasets.mnist import DIGITS, Mnist

MINORITY = 6


class MnistImbalanced(Mnist):
    """MNIST with 0.5% of its training sixes; a six is preferred to any other digit.

    The validation and test parts stay balanced. Only the judge and the validator learn from the
    removed sixes.
    """

    name = "mnist-imbalanced"
    display_name = "imbalanced MNIST"
    version = 1
    questions = {"six": "Which looks more like a 6?", "not-six": "Which looks less like a 6?"}

    class Options(Mnist.Options):
        kept: float = Field(0.005, gt=0, le=1)
        """The share of the training sixes that remain."""

    options: Options

    def __init__(self, options: Options, location: Location) -> None:
        # One copy of the files serves both datasets.
        super().__init__(options, replace(location, folder=location.folder.with_name(Mnist.name)))

    def attributes(self) -> Sequence[str]:
        return ("six",)

    def defaults(self, preset: Preset) -> Defaults:
        pairs = {"labels": {"min_length": 2, "max_length": 2}}
        usual = super().defaults(preset)
        steps = 2_500 if preset == "quick" else usual.steps
        return replace(usual, steps=steps, metrics=("minority_recall",), options=pairs)

    def load(self) -> Corpus:
        corpus = super().load()
        assert corpus.labels is not None
        assert corpus.parts is not None
        sixes = ((corpus.labels == MINORITY) & (corpus.parts == Part.TRAIN)).nonzero()[:, 0]
        # The same sixes remain for every method and training seed.
        order = torch.randperm(len(sixes), generator=torch.Generator().manual_seed(0))
        kept = max(1, round(self.options.kept * len(sixes)))
        return replace(
            corpus,
            parts=corpus.parts.index_fill(0, sixes[order[kept:]], Part.WITHHELD),
            attributes={"six": Attribute(class_scores=tuple(float(d == MINORITY) for d in DIGITS))},
            facts={"sixes_kept": kept},
        )

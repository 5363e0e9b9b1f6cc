"""scikit-learn's bundled handwriting: the default, because it needs no download."""

from collections.abc import Mapping
from importlib.metadata import distribution

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field

import garbench
from garbench import Attribute, Corpus, Dataset, Defaults, Part, Preset
from garbench_builtin import OFFICIAL

# Within each digit, images take these parts in turn. A fifth each is held out, because a tenth
# of the held-out images must still make a reference set.
PARTS = (Part.TRAIN, Part.TRAIN, Part.TRAIN, Part.VALIDATION, Part.TEST)

# Few samples pass a bar at the top tenth, so FBGAN needs more rounds of feedback than on shoes.
EAGER_FEEDBACK = {"pretraining": 0.3, "refresh_every": 10, "candidates": 1.0, "anneal": 0.2}


class Digits(Dataset):
    """1,797 handwritten digits; smaller digits are preferred."""

    name = "digits"
    version = 1
    _official = OFFICIAL / name
    licence = "Alpaydin and Kaynak, Optical Recognition of Handwritten Digits (UCI), CC BY 4.0."
    questions = {
        "small": "Which shows the lower number?",
        "not-small": "Which shows the higher number?",
    }

    class Options(garbench.Options):
        size: int = Field(16, ge=16, le=64)
        """The side that the 8×8 originals are enlarged to."""

    options: Options

    def attributes(self) -> list[str]:
        return ["small"]

    def defaults(self, preset: Preset) -> Defaults:
        quick = preset == "quick"
        small_networks: dict[str, Mapping[str, float]] = {
            "dcgan": {"width": 16, "critic_width": 24},
            "cnn": {"steps": 400, "width": 16},
            "classifier": {"steps": 400},
            "fbgan": EAGER_FEEDBACK,
        }
        return Defaults(
            preferences="labels",
            proxy="cnn",
            judge="classifier",
            encoder="inception" if preset == "paper" else "random-conv",
            steps=1_500 if quick else None,
            preferred_fraction=0.1,
            options={"labels": {"min_length": 7}, **(small_networks if quick else {})},
        )

    def load(self) -> Corpus:
        # Its file is read here, because importing scikit-learn takes a second or two.
        file = distribution("scikit-learn").locate_file("sklearn/datasets/data/digits.csv.gz")
        table = torch.from_numpy(np.loadtxt(str(file), delimiter=","))
        small = table[:, :-1].reshape(-1, 1, 8, 8) * 255 / 16
        images = F.interpolate(small, self.options.size, mode="bilinear").round().to(torch.uint8)
        labels = table[:, -1].long()
        turn = F.one_hot(labels).cumsum(0).gather(1, labels[:, None])[:, 0]
        return Corpus(
            images=images,
            labels=labels,
            parts=torch.tensor(PARTS)[turn % len(PARTS)],
            distinct=True,
            attributes={"small": Attribute(class_scores=tuple(-float(d) for d in range(10)))},
        )

import numpy as np
import torch

from garbench import Attribute, Corpus, Dataset, Defaults, Metric


class Bars(Dataset):
    """A bar in one of three bands, drawn in integers so that every machine gets the same."""

    name = "bars"

    def attributes(self):
        return ["high"]

    def defaults(self, preset):
        return Defaults(
            preferences="labels",
            judge="classifier",
            steps=50,
            samples=40,
            preferred_fraction=0.34,
            metrics=("ink",),
            options={"dcgan": {"width": 2, "critic_width": 2}, "cnn": {"width": 2}},
        )

    def load(self):
        rng, labels = np.random.RandomState(0), np.arange(150) % 3
        images = np.zeros((150, 1, 16, 16), np.uint8)
        for image, label in zip(images, labels, strict=True):
            top, left = 5 * label + rng.randint(3), rng.randint(6)
            image[0, top : top + 3, left : left + rng.randint(6, 11)] = rng.randint(128, 256)
        return Corpus(
            images=torch.from_numpy(images),
            labels=torch.from_numpy(labels),
            attributes={"high": Attribute(class_scores=(2.0, 1.0, 0.0))},
        )


class Ink(Metric):
    name = "ink"
    direction = "higher"

    def compute(self, evaluation):
        return float(evaluation.samples.images.double().mean())

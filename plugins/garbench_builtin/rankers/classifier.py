"""The digit classifier, and the judge of any dataset with classes."""

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from garbench import Evidence, InputError, Ranker, Subject, laid_out, to_float
from garbench_builtin.rankers.shared.fitting import FitOptions, augmented, fit


class Classifier(Ranker):
    """Learns the true labels, and scores an image by the value of the class that it sees."""

    name = "classifier"
    version = 1
    privileged = True

    class Options(FitOptions):
        steps: int = Field(2000, ge=1, le=10_000_000)
        """Updates of the network."""
        batch_size: int = Field(64, ge=1, le=65_536)
        """Examples in an update."""

    options: Options
    presets = {"smoke": {"steps": 60}, "paper": {"steps": 8000}}
    class_scores: Tensor

    def __init__(self, options: Options, subject: Subject) -> None:
        super().__init__(options, subject)
        if subject.class_scores is None:
            raise InputError("The ranker classifier needs a dataset with class labels.")
        self.register_buffer("class_scores", torch.tensor(subject.class_scores).float())
        channels, height, width = subject.shape
        self.layers = laid_out(
            nn.Sequential(
                *_block(channels, 16, 5),
                *_block(16, 32, 3),
                *_block(32, 64, 3),
                nn.Flatten(),
                nn.Linear(64 * (height // 8) * (width // 8), 128),
                nn.ReLU(),
                nn.Linear(128, len(subject.class_scores)),
            )
        )

    def fit(self, evidence: Evidence) -> None:
        labels = evidence.labels
        assert labels is not None

        def loss() -> Tensor:
            drawn = torch.randint(len(labels), (self.options.batch_size,))
            images = augmented(to_float(evidence.images[drawn]), self.options)
            return F.cross_entropy(self.layers(images), labels[drawn], label_smoothing=0.05)

        fit(self, evidence, loss)

    def classify(self, images: Tensor) -> Tensor:
        labels: Tensor = self.layers(images).argmax(1)
        return labels

    def forward(self, images: Tensor) -> Tensor:
        return self.class_scores[self.classify(images)]


def _block(before: int, after: int, kernel: int) -> list[nn.Module]:
    convolution = nn.Conv2d(before, after, kernel, padding=kernel // 2, bias=False)
    return [convolution, nn.MaxPool2d(2), nn.BatchNorm2d(after), nn.ReLU(inplace=True)]

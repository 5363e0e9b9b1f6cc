"""The official judge of datasets with classes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from garbench import Evidence, InputError, Subject
from garbench_builtin.rankers.shared.hardened import HardenedPanel, Lesson


class ClassifierPanel(HardenedPanel):
    """Three small classifiers that ignore blur and noise, and rank junk below every class."""

    name = "classifier-panel"
    version = 1
    privileged = True
    class_scores: Tensor

    def __init__(self, options: HardenedPanel.Options, subject: Subject) -> None:
        if subject.class_scores is None:
            raise InputError("The ranker classifier-panel needs a dataset with class labels.")
        super().__init__(options, subject, len(subject.class_scores))
        self.register_buffer("class_scores", torch.tensor(subject.class_scores).float())

    def fit(self, evidence: Evidence) -> None:
        labels = evidence.labels
        assert labels is not None

        def lesson() -> Lesson:
            drawn = torch.randint(len(labels), (2 * self.options.batch_size,))
            return drawn, lambda logits: F.cross_entropy(
                logits, labels[drawn], label_smoothing=0.05
            )

        self.teach(evidence, lesson)

    def classify(self, images: Tensor) -> Tensor:
        return self.read(images)[0].mean(1).argmax(1)

    def member_scores(self, images: Tensor) -> Tensor:
        logits, junk = self.read(images)
        return self.class_scores[logits.argmax(2)] - self._penalty(junk)

    def junk_penalty(self, images: Tensor) -> Tensor:
        return self._penalty(self.read(images)[1].mean(1))

    def forward(self, images: Tensor) -> Tensor:
        logits, junk = self.read(images)
        return self.class_scores[logits.mean(1).argmax(1)] - self._penalty(junk.mean(1))

    def _penalty(self, junk: Tensor) -> Tensor:
        return (junk > 0) * (self.class_scores.max() - self.class_scores.min() + 1)

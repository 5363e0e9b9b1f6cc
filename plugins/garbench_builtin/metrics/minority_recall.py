"""Whether generated images help a classifier with a rare class (section 7.4)."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from garbench import Corpus, Evaluation, Metric, Setting, to_float

BATCH_SIZE = 64


class MinorityRecall(Metric):
    """A CNN's recall of the rarest class, trained with and without the samples as that class.

    Samples fill the class up to the median class's size. No judge filters them, so a wrong one
    costs what it would in practice. Both CNNs have the same initial weights and number of steps.
    `confusion/with/6/4` is the share of held-out sixes that the first takes for fours.
    """

    name = "minority_recall"
    version = 1
    direction = {"minority_recall": "higher", "minority_recall_without": "higher"}

    class Options(Metric.Options):
        steps: int = Field(3_000, ge=1, le=10_000_000)
        """Updates of each CNN."""

    options: Options
    presets = {"smoke": {"steps": 20}, "paper": {"steps": 15_000}}

    def unsupported(self, setting: Setting) -> str | None:
        return None if setting.labelled else "it needs a dataset with class labels"

    def compute(self, evaluation: Evaluation) -> Mapping[str, float]:
        images, labels = evaluation.train.images, _labels(evaluation.train)
        counts = labels.bincount(minlength=int(_labels(evaluation.held_out).max()) + 1)
        minority = int(counts.argmin())
        lacking = max(1, int(counts.median() - counts[minority]))
        samples = evaluation.at_least(lacking).images[:lacking]

        def confusion(images: Tensor, labels: Tensor) -> Tensor:
            cnn = train_cnn(images, labels, len(counts), self.options.steps, evaluation.device)
            return confusion_matrix(cnn, evaluation.held_out, len(counts), evaluation.device)

        plain = evaluation.shared(
            f"confusion without samples, {self.options.steps} steps",
            lambda: confusion(images, labels),
        )
        boosted = confusion(
            torch.cat([images, samples]), F.pad(labels, (0, len(samples)), value=minority)
        )
        return {
            "minority_recall": float(boosted[minority, minority]),
            "minority_recall_without": float(plain[minority, minority]),
            **{
                f"confusion/{name}/{true}/{seen}": share
                for name, matrix in (("with", boosted), ("without", plain))
                for true, row in enumerate(matrix.tolist())
                for seen, share in enumerate(row)
            },
        }


@torch.enable_grad()
def train_cnn(
    images: Tensor, labels: Tensor, classes: int, steps: int, device: torch.device
) -> nn.Module:
    """A small classifier. Its seed is fixed, so that only the images differ between two."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        cnn = _cnn(images, classes).to(device)
        batches = torch.randint(len(images), (steps, BATCH_SIZE)).to(device)
    images, labels = images.to(device), labels.to(device)
    optimiser = torch.optim.Adam(cnn.parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for batch in batches:
        optimiser.zero_grad()
        F.cross_entropy(cnn(to_float(images[batch])), labels[batch]).backward()
        optimiser.step()
        schedule.step()
    return cnn.eval()


@torch.no_grad()
def confusion_matrix(cnn: nn.Module, corpus: Corpus, classes: int, device: torch.device) -> Tensor:
    """Row i holds the shares in which the images of class i are taken for each class."""
    seen = torch.cat([cnn(to_float(x.to(device))).argmax(1) for x in corpus.images.split(256)])
    cells = _labels(corpus) * classes + seen.cpu()
    counts = cells.bincount(minlength=classes**2).view(classes, classes)
    return counts.double() / counts.sum(1, keepdim=True).clamp(min=1)


def _cnn(images: Tensor, classes: int) -> nn.Module:
    trunk = nn.Sequential(
        *(nn.Conv2d(images.shape[1], 16, 5, stride=2, padding=2), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, stride=2, padding=1), nn.ReLU()),
        nn.Flatten(),
    )
    size = trunk(to_float(images[:1])).shape[1]
    return nn.Sequential(trunk, nn.Linear(size, 128), nn.ReLU(), nn.Linear(128, classes))


def _labels(corpus: Corpus) -> Tensor:
    assert corpus.labels is not None
    return corpus.labels

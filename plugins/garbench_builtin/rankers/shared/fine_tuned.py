"""What the rankers that start from ImageNet weights share."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field
from torch import Tensor

from garbench import Evidence, Ranker, Subject, laid_out
from garbench_builtin.networks import ImagenetInput
from garbench_builtin.pretrained import load_into, read_weights, weights_file
from garbench_builtin.rankers.shared.fitting import FitOptions, fit_pairs


class FineTuned(Ranker):
    """A timm network with a new one-score head, fine-tuned whole on comparisons."""

    model: ClassVar[str]
    """Its name in timm."""

    class Options(FitOptions):
        size: int = Field(64, ge=32, le=1036)
        """The side that images are enlarged to."""
        pretrained: bool = True
        """Start from ImageNet weights. Without them it needs no download, and is less accurate."""
        weights: Path | None = None
        """A file of those weights in timm's layout, in place of the download."""

    options: Options

    def __init__(self, options: Options, subject: Subject) -> None:
        import timm

        super().__init__(options, subject)
        self.prepare = ImagenetInput(options.size)
        self.network = laid_out(timm.create_model(self.model, num_classes=1))

    def fetch(self) -> None:
        if self.options.pretrained:
            way_out = (
                f"Name a file with --set {self.name}.weights=FILE, train from scratch with "
                f"--set {self.name}.pretrained=false, or choose another ranker."
            )
            path = weights_file(f"timm/{self.model}", self.options.weights, way_out)
            head = self.network.pretrained_cfg["classifier"]  # type: ignore[index]
            load_into(self.network, read_weights(path), but=str(head))

    def fit(self, evidence: Evidence) -> None:
        self.fetch()
        fit_pairs(self, evidence)

    def forward(self, images: Tensor) -> Tensor:
        scores: Tensor = self.network(self.prepare(images))[:, 0]
        return scores

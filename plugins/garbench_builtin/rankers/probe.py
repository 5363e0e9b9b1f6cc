"""A ranker for a few hundred comparisons, where fine-tuning overfits."""

from pathlib import Path

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

import garbench
from garbench import Evidence, Ranker, Subject, laid_out, to_float
from garbench_builtin.networks import ImagenetInput
from garbench_builtin.pretrained import load_into, read_weights, weights_file

MODEL = "resnet18.a1_in1k"
SIZE, CELLS = 64, 8
MOST_PAIRS = 10_000  # their features are held in memory


class Probe(Ranker):
    """A linear RankNet on the first two stages of ImageNet's ResNet-18, which stay frozen."""

    name = "resnet18-probe"
    version = 1
    convex = True

    class Options(garbench.Options):
        decay: float = Field(0.05, gt=0)
        """The weight of ½‖w‖², against the summed loss of the pairs."""
        mirror: bool = False
        """Average each image's features with its mirror image's."""
        pretrained: bool = True
        """Take ImageNet's weights. Without them it needs no download, and is less accurate."""
        weights: Path | None = None
        """A file of ResNet-18's weights in timm's layout, in place of the download."""

    options: Options

    def __init__(self, options: Options, subject: Subject) -> None:
        import timm

        super().__init__(options, subject)
        self.prepare = ImagenetInput(SIZE)
        self.stages = laid_out(timm.create_model(MODEL, features_only=True, out_indices=(1, 2)))
        self.head = nn.Linear((64 + 128) * CELLS**2, 1, bias=False)

    def fetch(self) -> None:
        if not self.options.pretrained:
            return
        way_out = f"Name a file with --set {self.name}.weights=FILE, or choose another ranker."
        path = weights_file(f"timm/{MODEL}", self.options.weights, way_out)
        load_into(self.stages, read_weights(path))

    @torch.no_grad()
    def fit(self, evidence: Evidence) -> None:
        from sklearn.linear_model import LogisticRegression

        self.fetch()
        self.eval()
        pairs = evidence.pairs[torch.randperm(len(evidence.pairs))[:MOST_PAIRS]]
        rows = []
        for start in evidence.track(range(0, len(pairs), 32)):
            winners, losers = to_float(
                evidence.images[pairs[start : start + 32].T.flatten()]
            ).chunk(2)
            rows.append((self._features(winners) - self._features(losers)).cpu())
        gaps = torch.cat(rows)
        scale = float(gaps.norm(dim=1).mean()) or 1.0
        # Each pair both ways round, so that there are two classes; hence half the weight.
        model = LogisticRegression(C=0.5 / self.options.decay, fit_intercept=False)
        model.fit(torch.cat([gaps, -gaps]).numpy() / scale, [1] * len(gaps) + [0] * len(gaps))
        self.head.weight.copy_(torch.from_numpy(model.coef_) / scale)

    def forward(self, images: Tensor) -> Tensor:
        scores: Tensor = self.head(self._features(images))[:, 0]
        return scores

    def _features(self, images: Tensor) -> Tensor:
        def of(view: Tensor) -> Tensor:
            maps = self.stages(self.prepare(view))
            return torch.cat([F.adaptive_avg_pool2d(m, CELLS).flatten(1) for m in maps], 1)

        return (of(images) + of(images.flip(3))) / 2 if self.options.mirror else of(images)

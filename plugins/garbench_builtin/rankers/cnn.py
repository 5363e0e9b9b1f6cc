"""A small ranker that needs no download."""

import math
from itertools import pairwise

from pydantic import Field
from torch import Tensor, nn

from garbench import Evidence, Ranker, Subject, laid_out
from garbench_builtin.rankers.shared.fitting import FitOptions, fit_pairs


class Cnn(Ranker):
    """Four strided convolutions, trained from scratch on comparisons."""

    name = "cnn"
    version = 1

    class Options(FitOptions):
        width: int = Field(24, ge=1, le=4096)
        """The first convolution's channels."""

    options: Options
    presets = {"smoke": {"steps": 40, "width": 8}, "paper": {"steps": 4000}}

    def __init__(self, options: Options, subject: Subject) -> None:
        super().__init__(options, subject)
        widths = [subject.shape.channels, *(options.width * k for k in (1, 2, 4, 4))]
        layers: list[nn.Module] = []
        first = math.ceil(max(subject.shape[1:]) / 64)  # the stride that leaves at most 64 px
        for before, after in pairwise(widths):
            stride, reach = (2, 1) if layers else (first, first)
            convolution = nn.Conv2d(before, after, 2 * reach + 1, stride, reach, bias=False)
            layers += [convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
        cells = math.prod(math.ceil(side / (8 * first)) for side in subject.shape[1:])
        head = (nn.Flatten(), nn.Dropout(0.3), nn.Linear(widths[-1] * cells, 1))
        self.layers = laid_out(nn.Sequential(*layers, *head))

    def fit(self, evidence: Evidence) -> None:
        fit_pairs(self, evidence)

    def forward(self, images: Tensor) -> Tensor:
        scores: Tensor = self.layers(images)[:, 0]
        return scores

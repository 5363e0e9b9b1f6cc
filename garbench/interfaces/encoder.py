"""The Encoder interface."""

from abc import ABC, abstractmethod
from typing import ClassVar

from torch import Tensor, nn

from garbench.interfaces.options import Options
from garbench.interfaces.plugin import Plugin


class Encoder(Plugin, nn.Module, ABC):
    """Maps images to the features in which distances are measured.

    The constructor loads the weights, and raises `InputError` if they cannot be had. It runs
    before any training. An encoder is identified by its weights, code and options other than paths.
    """

    gives_fid: ClassVar[bool] = False
    """Whether a Fréchet distance in these features is the literature's FID."""

    def __init__(self, options: Options) -> None:
        nn.Module.__init__(self)
        self.options = options

    @abstractmethod
    def forward(self, images: Tensor) -> Tensor:
        """One row of features for each grey or colour image in [-1, 1]."""

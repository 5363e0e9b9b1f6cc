"""The paper's augmentation of collected comparisons (section 7)."""

import torch
from pydantic import Field
from torch import Tensor

from garbench import Corpus, Lists
from garbench_builtin.preferences.human import Human
from garbench_builtin.preferences.shared.drawing import lists_by_score, of_drawable


class ProxyPairs(Human):
    """Random pairs labelled by the proxy. People's comparisons reach methods only through it."""

    name = "proxy"
    version = 1

    class Options(Human.Options):
        pairs: int = Field(100_000, ge=1, le=100_000_000)
        """Those that the proxy orders."""
        margin: float = Field(0.1, ge=0, lt=1)
        """The least gap within a pair, as a share of the range of the proxy's scores."""

    options: Options
    presets = {"smoke": {"pairs": 2_000}, "paper": {"pairs": 2_000_000}}

    def augment(
        self, collected: Lists, train: Corpus, attribute: str, proxy: Tensor, rng: torch.Generator
    ) -> Lists:
        scores = of_drawable(proxy, train)
        return lists_by_score(scores, self.options.pairs, 2, self.options.margin, rng)

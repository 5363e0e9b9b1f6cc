"""The judge of palettes."""

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

import garbench
from garbench import Evidence, Ranker, Subject, to_float
from garbench_builtin.rankers.panel import JUNK_PENALTY
from garbench_builtin.rankers.shared.fitting import fit
from garbench_builtin.stripes import perceived, unevenness

MEMBERS, WIDTH = 3, 32
UNEVEN = 0.22  # just over what noise of a tenth of the range leaves


class PalettePanel(Ranker):
    """Three small networks on a palette's neighbouring colours. What is not stripes ranks last."""

    name = "palette-panel"
    version = 1

    class Options(garbench.Options):
        steps: int = Field(4000, ge=1, le=10_000_000)
        """Updates of each member."""
        rate: float = Field(1e-2, gt=0)
        """AdamW's peak learning rate."""
        batch_size: int = Field(128, ge=1, le=65_536)
        """Pairs in an update."""

    options: Options
    presets = {"smoke": {"steps": 40}}

    def __init__(self, options: Options, subject: Subject) -> None:
        super().__init__(options, subject)
        self.members = nn.ModuleList(Member() for _ in range(MEMBERS))

    def fit(self, evidence: Evidence) -> None:
        palettes = perceived(to_float(evidence.images))

        def loss_of(member: nn.Module) -> Tensor:
            pairs = evidence.pairs[torch.randint(len(evidence.pairs), (self.options.batch_size,))]
            winner, loser = member(palettes[pairs.flatten()]).view(-1, 2).unbind(1)
            return F.softplus(loser - winner).mean()

        fit(self, evidence, lambda: torch.stack([loss_of(m) for m in self.members]).sum())

    def member_scores(self, images: Tensor) -> Tensor:
        palettes = perceived(images)
        scores = torch.stack([member(palettes) for member in self.members], 1)
        return scores - self.junk_penalty(images)[:, None]

    def junk_penalty(self, images: Tensor) -> Tensor:
        return JUNK_PENALTY * (unevenness(images) > UNEVEN)

    def forward(self, images: Tensor) -> Tensor:
        return self.member_scores(images).mean(1)


class Member(nn.Module):
    """Reads each colour beside the next and the palette's mean, and pools what it finds."""

    def __init__(self) -> None:
        super().__init__()
        self.pair = nn.Sequential(
            nn.Linear(12, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU()
        )
        self.whole = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, 1))

    def forward(self, palettes: Tensor) -> Tensor:
        left, right = palettes[..., :-1], palettes[..., 1:]
        mean = palettes.mean(2, keepdim=True).expand_as(left)
        found = self.pair(torch.cat([left, right, 2 * (right - left).abs(), mean], 1).mT)
        scores: Tensor = self.whole(torch.cat([found.mean(1), found.amax(1)], 1))[:, 0]
        return scores

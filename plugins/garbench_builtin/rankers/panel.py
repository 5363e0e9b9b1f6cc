"""The official judge of collected comparisons."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from garbench import Evidence, InputError, Subject
from garbench_builtin.rankers.shared.fitting import SMOOTHING
from garbench_builtin.rankers.shared.hardened import HardenedPanel, Lesson

JUNK_PENALTY = 20.0  # in log-odds: more than the gap between the best and the worst real image


class Panel(HardenedPanel):
    """Three small networks that learn comparisons, ignore blur and noise, and rank junk last."""

    name = "panel"
    version = 1

    class Options(HardenedPanel.Options):
        attributes: tuple[str, ...] = ()
        """Those that the official rankers learned together. By default it has one of its own."""

    options: Options

    def __init__(self, options: Options, subject: Subject) -> None:
        attributes = options.attributes or (subject.attribute,)
        if subject.attribute not in attributes:
            raise InputError(f"panel.attributes must include {subject.attribute!r}.")
        super().__init__(options, subject, len(attributes))
        self.head = attributes.index(subject.attribute)

    def fit(self, evidence: Evidence) -> None:
        self.fit_together(evidence, [evidence.pairs] * max(len(self.options.attributes), 1))

    def fit_together(self, evidence: Evidence, pairs: Sequence[Tensor]) -> None:
        """RankNet on each attribute's pairs. Two images compared on several are shown once."""
        every = torch.cat(list(pairs))
        heads = torch.cat([torch.full_like(each[:, 0], n) for n, each in enumerate(pairs)])
        shown, row = every.sort(1).values.unique(dim=0, return_inverse=True)
        votes = torch.zeros(len(shown), len(pairs), 2, device=every.device)
        for_second = (every[:, 0] > every[:, 1]).long()
        votes.index_put_((row, heads, for_second), torch.ones_like(row).float(), accumulate=True)

        def lesson() -> Lesson:
            drawn = torch.randint(len(shown), (self.options.batch_size,))
            cast = votes[drawn].lerp(votes[drawn].flip(2), SMOOTHING)

            def loss(scores: Tensor) -> Tensor:
                chances = F.log_softmax(scores.unflatten(0, (-1, 2)).transpose(1, 2), 2)
                return -(cast * chances).sum() / cast.sum()

            return shown[drawn].flatten(), loss

        self.teach(evidence, lesson)

    def member_scores(self, images: Tensor) -> Tensor:
        scores, junk = self.read(images)
        return scores[..., self.head] - JUNK_PENALTY * junk.clamp(0, 1)

    def junk_penalty(self, images: Tensor) -> Tensor:
        return JUNK_PENALTY * self.read(images)[1].clamp(0, 1).mean(1)

    def forward(self, images: Tensor) -> Tensor:
        return self.member_scores(images).mean(1)

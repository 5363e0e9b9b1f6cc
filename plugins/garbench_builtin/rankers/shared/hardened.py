"""What the panels share."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from garbench import Evidence, Ranker, Subject, laid_out, to_float
from garbench_builtin.rankers.shared.fitting import FitOptions, augmented, fit
from garbench_builtin.rankers.shared.hardening import damaged, junk
from garbench_builtin.rankers.shared.members import members

JUNK = 8  # images in each batch
Lesson = tuple[Tensor, Callable[[Tensor], Tensor]]
"""The indices of some images, and the loss of a member's outputs for them."""


class HardenedPanel(Ranker):
    """Three networks. Each has one more output than its task needs: the log-odds of junk."""

    class Options(FitOptions):
        steps: int = Field(2000, ge=1, le=10_000_000)
        """Updates of each member."""
        width: int = Field(16, ge=1, le=1024)
        """Scales the members' channels."""

    options: Options
    presets = {"smoke": {"steps": 20, "width": 4}}

    def __init__(self, options: Options, subject: Subject, outputs: int) -> None:
        super().__init__(options, subject)
        self.members = members(subject.shape, options.width, outputs + 1)

    def teach(self, evidence: Evidence, lesson: Callable[[], Lesson]) -> None:
        """Each member has batches of its own, so the members are independent."""

        def loss_of(member: torch.nn.Module) -> Tensor:
            drawn, task_loss = lesson()
            real = damaged(augmented(to_float(evidence.images[drawn]), self.options))
            batch = torch.cat([real, junk(JUNK, self.subject.shape).to(real)])
            outputs = member(laid_out(batch))
            on_real, on_junk = outputs.split([len(real), JUNK])
            mistaken = F.softplus(on_real[:, -1]).mean() + F.softplus(-on_junk[:, -1]).mean()
            return task_loss(on_real[:, :-1]) + mistaken / 4

        fit(self, evidence, lambda: torch.stack([loss_of(m) for m in self.members]).sum())

    def read(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs for the task, N×members×outputs, and the log-odds of junk, N×members."""
        outputs = torch.stack([member(images) for member in self.members], 1)
        return outputs[..., :-1], outputs[..., -1]

"""Methods and studies whose right answers are known."""

import os
import time
from typing import Annotated, Self

import torch
from pydantic import model_validator

from garbench import Method, Options, Search
from garbench.tuning.objective import Objective
from garbench.tuning.space import Dimension
from garbench.tuning.study import Study, Trial

HANG = "GARBENCH_TEST_HANG"
TASK = {"preset": "smoke", "steps": 100, "samples": 100, "metrics": "win_rate"}


class Blend(Method):
    """Averages training images that the proxy likes. It learns nothing, so a trial is quick."""

    name = "blend"

    class Options(Options):
        top: Annotated[float, Search(0.05, 0.9, log=True, mix=True)] = 1.0
        """The share of the images that it draws from. The default lies outside the range."""
        count: Annotated[int | None, Search(3, 5)] = None

        @model_validator(mode="after")
        def _has_an_invalid_corner(self) -> Self:
            if self.count == 5 and self.top < 0.3:
                raise ValueError("too many from too few")
            return self

    def step(self):
        if os.environ.get(HANG) and self.options.top < 1 and self.updates == 26:
            time.sleep(600)  # just after the first checkpoint
        return {"updates": torch.tensor(float(self.updates))}

    def sample(self, n, condition=None):
        order = self.task.proxy_scores[:, 0].argsort(descending=True)
        top = order[: int(self.options.top * len(order))]
        chosen = top[torch.randint(len(top), (n, self.options.count or 3))]
        return self.task.images[chosen].float().mean(1) / 127.5 - 1


class Moody(Blend):
    name = "moody"
    disk_is_full = False

    class Options(Options):
        top: float = 1.0
        count: int = 3
        mood: Annotated[str, Search(choices=("none", "collapse", "diverge", "write"))] = "none"

    def step(self):
        if self.options.mood == "write" and self.disk_is_full:
            raise OSError("No space left on device")
        return {"loss": torch.tensor(torch.nan if self.options.mood == "diverge" else 0.0)}

    def sample(self, n, condition=None):
        if self.options.mood == "collapse":
            zeros = self.task.proxy_scores[:, 0].topk(9).indices
            return (self.task.images[zeros].float().mean(0) / 127.5 - 1).expand(n, -1, -1, -1)
        return super().sample(n)


class Rigid(Blend):
    name = "rigid"

    class Options(Options):
        top: float = 1.0
        count: int = 3


def study_of(*trials, kind="preference", floors=None, space=None):
    """A study of `liking` (higher is better) against `distance` (lower) and `spread` (higher)."""
    objective = Objective(
        kind=kind,
        metric="liking",
        quality="distance",
        protected=["distance", "spread"],
        floors=floors or {},
        directions={"liking": "higher", "distance": "lower", "spread": "higher"},
        target_shares=None,
    )
    return Study(
        key="0123456789abcdef",
        task="task",
        method="toy",
        code="code",
        defaults={"x": 0.5, "y": None},
        fixed={},
        space=space or {"x": Dimension(low=0, high=1)},
        objective=objective,
        steps=100,
        trials=[trial.model_copy(update={"number": n}) for n, trial in enumerate(trials)],
    )


def done(liking, distance=100, spread=1, **fields):
    values = {"liking": liking, "distance": distance, "spread": spread}
    return Trial(
        **{"number": 0, "options": {"x": 0.5}, "state": "complete", "values": values} | fields
    )

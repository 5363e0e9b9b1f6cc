"""Tries a reward out, and stores it beside the rankers."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from garbench.core.digest import digest
from garbench.core.errors import InputError, contained, describe
from garbench.core.images import to_float
from garbench.core.isolation import CPU
from garbench.core.layout import moved
from garbench.core.reading import digest_of_data
from garbench.interfaces.prompts import Prompt, cycled
from garbench.interfaces.ranker import Ranker, Subject
from garbench.planning.choice import Choice
from garbench.planning.rewards import FunctionReward
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.protocol.rankers import Fitting, ranker_identity
from garbench.protocol.reward_probes import TRIED, doubts_of, guides
from garbench.storage.files import DamagedFileError, read_tensors, write_tensors
from garbench.storage.formats import TENSOR
from garbench.storage.keys.versions import raised
from garbench.storage.workspace import Workspace

ROUNDING = 0.002  # of the scores' deviation, by which two devices may differ


@dataclass(frozen=True)
class Given(Fitting):
    """It learns nothing, so every role shares it. `checked` fills in the fields below."""

    state: str = ""
    """Stands for what its code does not show, such as the files that it reads."""
    scores: Tensor | None = None
    doubts: list[str] = field(default_factory=list)
    prompts: list[Prompt] = field(default_factory=list)
    """Of each image."""
    every_prompt: list[Prompt] = field(default_factory=list)

    @classmethod
    def of(cls, choice: Choice[Ranker], subject: Subject, images: Tensor, **more: Any) -> "Given":
        return cls("reward", choice, subject, images, torch.zeros(1, 2, dtype=torch.long), **more)

    @cached_property
    def key(self) -> str:
        inputs = ("reward", self.choice.identity, asdict(self.subject), *self._named_files())
        return digest(*inputs, self.state, *raised("protocol"))

    def tried(self, device: torch.device) -> FrozenNetwork[Ranker]:
        """The reward, once it has scored a few images."""
        reward, images = self.untrained().network, to_float(self.images[:TRIED].to(device))
        reward.fetch()
        name = f"The reward {self.choice.name}"
        try:
            with contained(), torch.no_grad():
                scores = moved(reward, device)(images, self.prompts[:TRIED] or None)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"{name} failed on floats in [-1, 1] of shape {tuple(images.shape)}: "
                + describe(error)
            ) from error
        if scores.shape != (len(images),):
            raise InputError(
                f"{name} must give one score an image, of shape ({len(images)},) for "
                f"{len(images)}, and gave {tuple(scores.shape)}."
            )
        return FrozenNetwork(reward, self._identity(reward))

    def checked(self, device: torch.device, workspace: Workspace) -> "Given":
        """A plugin's version vouches for its stored scores. A function scores every image again."""
        frozen = self.tried(device)
        reward = frozen.network
        cache = None if isinstance(reward, FunctionReward) else workspace
        measure = partial(frozen.measure, device=device, prompts=self.prompts)
        scores = measure(self.images, workspace=cache)
        doubts = doubts_of(moved(reward, device), self.images, scores, device, self.prompts)
        checked = replace(self, scores=scores, doubts=doubts)
        if not isinstance(reward, FunctionReward):
            return checked
        # Only a function that no seed reaches gives the same batch other scores.
        one, other = (measure(self.images[:TRIED]) for _ in range(2))
        slack = 10 * (one - other).abs().max() + ROUNDING * unit_of(scores)[1]
        for start in range(0, len(self.every_prompt), TRIED):  # each may name files of its own
            some = self.every_prompt[start : start + TRIED]
            measure(cycled(self.images, len(some)), prompts=some)
        name = f"{digest(frozen.identity, digest_of_data(reward.opened), self.images)}.safetensors"
        for file in sorted(workspace.root.glob(f"measured/*/{name}")):
            with suppress(DamagedFileError):
                known, facts = read_tensors(file, TENSOR)
                if (known["value"] - scores).abs().max() <= slack:
                    return replace(checked, state=facts["state"], scores=known["value"])
        checked = replace(checked, state=digest(name, scores))
        file = workspace.measured(checked._identity(reward)) / name
        write_tensors(file, TENSOR, {"value": scores}, state=checked.state)
        return checked

    def _identity(self, reward: Ranker) -> str:
        facts = super()._facts(reward, CPU) | {"state": self.state}
        return ranker_identity(reward.state_dict(), facts)

    def _facts(self, trained: Ranker, device: torch.device) -> dict[str, Any]:
        facts = {"differentiable": guides(trained.eval(), self.images, device, self.prompts)}
        return super()._facts(trained, device) | {"reward": facts, "state": self.state}


def unit_of(scores: Tensor) -> tuple[float, float]:
    """A reward's mean and deviation, without a few far scores, such as a 0 that means "failed"."""
    scores = scores.double()
    low, high = scores.quantile(0.1), scores.quantile(0.9)
    reach = 3 * (high - low)  # to 9 deviations from the mean, if they are normal
    usual = scores[(scores >= low - reach) & (scores <= high + reach)] if reach else scores
    return float(usual.mean()), float(usual.std())

"""The Method interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from garbench.interfaces.options import Options
from garbench.interfaces.plugin import Plugin
from garbench.interfaces.task import Task


class Method(Plugin, nn.Module, ABC):
    """A way to train a generator from preferences.

    garbench owns the loop, the seeds, the device, progress, checkpoints and logging. It builds the
    method with the training device as torch's default. A checkpoint holds the `state_dict` and
    every optimiser kept as an attribute, so keep all changing state in parameters and buffers.
    """

    conditioning: ClassVar[Literal["none", "separate", "native"]] = "none"
    """On a conditional task: be skipped, be trained once per condition, or handle it."""
    own_network: ClassVar[bool] = False
    """Whether it brings a network in place of the task's backbone. Boards mark this."""
    replays_data: ClassVar[bool] = False
    """Whether its samples are training images, altered or not. Reports treat them as real."""
    works_on: ClassVar[Literal["any", "pixels", "base"]] = "any"
    """On a base its images are codes. If it needs `pixels` it is then skipped."""
    learns_from: ClassVar[Literal["nothing", "pairs", "scores", "gradients"] | None] = None
    """The most that it takes of the preferences and the proxy. Boards add what garbench saw."""
    takes_prompts: ClassVar[bool] = False
    """Whether all that it compares shares a prompt. A subclass does not inherit this."""
    strength: ClassVar[Mapping[str, Sequence[float]]] = {}
    """For `sweep`: one option, and values that pull it ever further from the base."""

    def __init__(self, options: Options, task: Task) -> None:
        nn.Module.__init__(self)
        self.options = options
        self.task = task
        self.updates = 0
        """Steps done so far. garbench sets it; read it to switch between phases."""

    @classmethod
    def unsupported(cls, options: Any, task: Task) -> str | None:
        """Why the method cannot do this task, if it cannot. It is then skipped."""
        return None

    @classmethod
    def predicted_shares(cls, options: Any, task: Task) -> Mapping[str, Sequence[float]]:
        """Class shares that theory expects, by name. Boards set them beside the measured ones."""
        return {}

    @abstractmethod
    def step(self) -> Mapping[str, Tensor]:
        """Make one generator update, and return its losses as scalar tensors."""

    @abstractmethod
    def sample(self, n: int, condition: int | None = None) -> Tensor:
        """n images in [-1, 1], for the group `condition` on a conditional task.

        Called in `eval` mode with gradients off. It must not change the method's state.
        """

    @property
    def sampling_cost(self) -> float:
        """Network evaluations per sample. Boards show it when it is not 1."""
        return 1

    def flow_of_samples(self, condition: int | None) -> Callable[[Tensor, Tensor], Tensor] | None:
        """The tuned flow, if the samples are just what `base.generate` makes with it."""
        return None

    def scale_change(self, scale: float) -> None:
        """For `--drift`: from now on, sample with what training changed multiplied by `scale`.

        0 would be the base, and 1 is as trained. It is called once, on a copy of the trained
        method that only samples, so it may change weights in place.
        """
        raise NotImplementedError

    def before_step(self) -> None:
        """Work that is not part of a captured CUDA graph: schedules, and rare bookkeeping."""

    def step_kind(self) -> Hashable | None:
        """Opts in to `--capture`: steps of equal kind must launch the very same kernels."""
        return None

    def adam(
        self, parameters: Iterable[Tensor], rate: float, betas: tuple[float, float] = (0.9, 0.999)
    ) -> torch.optim.Adam:
        """The fastest Adam for the device. Its rate is a tensor: change it with `fill_`."""
        device = self.task.device
        fused = device.type in ("cpu", "cuda")
        return torch.optim.Adam(
            parameters,
            # The other kind reads its rate at each step, which on a device would mean a wait.
            torch.tensor(rate, device=device if fused else "cpu"),
            betas,
            fused=fused,
            capturable=device.type == "cuda",
        )


SIGNALS = ("", "nothing", "pairs", "scores", "gradients")  # each can stand in for those before it


def strength_of(plugin: type[Method]) -> tuple[str, Sequence[float]]:
    """Its option and values, or none: a subclass may have dropped its parent's option."""
    fields = plugin.Options.model_fields
    return next((each for each in plugin.strength.items() if each[0] in fields), ("", ()))

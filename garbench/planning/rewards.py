"""From a reward's name, file or function to a plugin."""

import copy
import inspect
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import cloudpickle
import torch
from torch import Tensor, nn

from garbench.core.digest import digest
from garbench.core.errors import InputError, contained, describe, unknown
from garbench.core.reading import Opened, watched
from garbench.core.seeding import random_state_kept, seed_everything
from garbench.interfaces.options import Options
from garbench.interfaces.prompts import Prompt
from garbench.interfaces.ranker import Subject
from garbench.interfaces.reward import Reward
from garbench.planning.registry import installed
from garbench.storage.keys.fingerprint import fingerprint

Function = Callable[..., Any]
MODULE = "reward_file"
FILE = re.compile(r"(?P<path>.+\.py)(?::(?P<name>[^/\\]*))?", re.IGNORECASE)


class FunctionReward(Reward):
    """A user's function. `admit` makes a subclass for each."""

    title: ClassVar[str]
    function: ClassVar[Callable[[], Function]]
    opened: ClassVar[Opened]

    def __init__(self, options: Options, subject: Subject) -> None:
        super().__init__(options, subject)
        given = type(self).function()
        # As a part of this one, a network is frozen and moved with it. Some refuse `deepcopy`.
        is_network = isinstance(given, nn.Module)
        self.network = cloudpickle.loads(cloudpickle.dumps(given)) if is_network else None
        self.needs, self.takes = _arguments(getattr(given, "forward", given))
        self.reads_prompts = self.takes > 1

    @classmethod
    def attribute(cls, options: Any) -> str:
        return cls.title

    def reading(self, prompts: Sequence[Prompt] | None) -> list[Sequence[Prompt] | None]:
        return super().reading(prompts) if prompts or self.needs == 2 else []

    def forward(self, images: Tensor, prompts: Sequence[Prompt] = ()) -> Tensor:
        # A copy, which it may change, in the layout that `view` and NumPy expect.
        given = images.clone(memory_format=torch.contiguous_format)
        function = type(self).function() if self.network is None else self.network
        count = self.takes if prompts else self.needs
        prompts = prompts or [Prompt("", {})] * len(given)
        more = [each.text for each in prompts], [copy.deepcopy(each.metadata) for each in prompts]
        given = (given + 1) / 2 if self.needs == 3 else given  # as in DDPO and flow_grpo
        said = watched(self.opened, function, given, *more[: count - 1])
        if isinstance(said, tuple) and len(said) == 2 and _is_many(said[0]):
            said, _details = said
        if isinstance(said, Mapping):
            raise InputError(
                f"The reward {self.title} returned a dict of {', '.join(map(repr, said))}. Return "
                "one score an image: the entry that methods should raise, or a sum of them."
            )
        scores = torch.as_tensor(said, dtype=torch.float32, device=images.device)
        scores = scores[:, 0] if scores.shape == (len(images), 1) else scores
        if not scores.isfinite().all():
            raise InputError(f"The reward {self.title} gave NaN or infinity.")
        return scores


def _arguments(function: Function) -> tuple[int, int]:
    """Of images, prompts and metadata, how many it needs, and how many it would take."""
    try:
        every = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # a built-in function may have no signature
        return 1, 1
    own = [p for p in every if p.kind <= p.POSITIONAL_OR_KEYWORD][:3]
    needs = max(1, sum(p.default is p.empty for p in own))
    names = [p.name.removesuffix("s") for p in own[1:]]
    if needs > 1 and names[1:] == ["metadata"]:
        return 3, 3
    return needs, max(needs, 1 + (names[:1] == ["prompt"]) + (names == ["prompt", "metadata"]))


def _is_many(value: object) -> bool:
    return bool(getattr(value, "ndim", isinstance(value, list | tuple | Mapping)))


def names_reward(text: str) -> bool:
    """As a `--judge`, where a name may also be that of a ranker."""
    known = text in installed().known("reward") and text not in installed().known("ranker")
    return known or ":" in text or bool(FILE.fullmatch(text))


def find_reward(text: str) -> tuple[type[Reward], dict[str, str]]:
    """The plugin of NAME, NAME:SOURCE or FILE.py:FUNCTION, and the options that the text sets."""
    if not (match := FILE.fullmatch(text)):
        return installed().with_source("reward", text)
    if not match["name"]:
        raise InputError(f"Name the function too, as in {match['path']}:my_reward.")
    path = Path(match["path"]).expanduser().resolve()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the reward in {path}: {error.strerror}.") from None
    return _from_file(path, source, match["name"]), {}


def admit(function: Function) -> str:
    """The name by which this process then finds it."""
    title = getattr(function, "__name__", type(function).__name__)
    return _subclass(title, function, lambda: function).name


@cache
def _from_file(path: Path, source: bytes, name: str) -> type[Reward]:
    # A worker runs the same source again, since what it defines may not survive pickling.
    load = partial(_defined, path, source, name)
    return _subclass(name, load(), load)


def _subclass(title: str, function: Function, load: Callable[[], Function]) -> type[Reward]:
    title = re.sub(r"\W", "", title, flags=re.ASCII).strip("_") or "reward"
    # Its source and the values that it uses, before any call can change them.
    version = digest(fingerprint(_holding(function)))
    members = {"name": f"{title.lower()}-{version[:6]}", "version": version, "title": title}
    plugin = type(title, (FunctionReward,), dict(members, function=staticmethod(load), opened={}))
    return installed().get("reward", installed().admit("reward", plugin))


def _holding(function: Function) -> type:
    """Any callable, as something that has a fingerprint."""
    return type("Holder", (), {"function": function, "__module__": "__main__"})


@cache
def _defined(path: Path, source: bytes, name: str) -> Function:
    sys.modules[MODULE] = module = ModuleType(MODULE)  # where a dataclass looks for its names
    module.__file__, names = str(path), vars(module)
    if str(path.parent) not in sys.path:  # it may import the files beside it
        sys.path.append(str(path.parent))
    try:
        with contained(), random_state_kept():
            seed_everything("reward")  # so that every process builds the same
            exec(compile(source, path, "exec"), names)
    except Exception as error:
        raise InputError(f"{path} failed to load: {describe(error)}") from error
    finally:
        del sys.modules[MODULE]
    functions: dict[str, Function] = {k: v for k, v in names.items() if callable(v)}
    if name not in functions:
        raise unknown(f"function in {path.name}", name, functions)
    return functions[name]

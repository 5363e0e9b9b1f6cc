"""From `--dataset` and `--attr` to a Dataset and its attributes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from garbench.core import limits
from garbench.core.errors import InputError, unknown
from garbench.core.images import Shape
from garbench.interfaces import options
from garbench.interfaces.corpus import Corpus
from garbench.interfaces.dataset import Dataset, Location
from garbench.planning.choice import Choice, assign
from garbench.planning.registry import installed
from garbench.planning.spec import Spec
from garbench.storage.results import BASE_SAMPLES


class Goal(NamedTuple):
    """An attribute as asked for: `not-open` is the attribute `open`, reversed."""

    name: str
    attribute: str
    reversed: bool


class BaseSamples(Dataset):
    """A pretrained base's own samples, which stand for real images where there is no dataset."""

    name = BASE_SAMPLES
    version = 1

    class Options(options.Options):
        images: int = Field(2048, ge=8, le=limits.SAMPLES)

    presets = {"smoke": {"images": 128}, "paper": {"images": 10_000}}

    def attributes(self) -> Sequence[str]:
        return ()

    def load(self) -> Corpus:
        raise NotImplementedError("the base draws them, on the training device")


def open_dataset(
    spec: Spec, data: Path, cache: Path, shape: Shape | None = None
) -> tuple[Choice[Dataset], Dataset]:
    """The dataset that a spec names, with the options that `--set` gives it. Loads nothing.

    `shape` is that of a pretrained base's images.
    """
    registry = installed()
    conventions = registry.conventions(spec.preset)
    name = spec.dataset or conventions.dataset
    if spec.comparisons is None and name in registry.known("dataset"):
        location = Location(folder=data / name, cache=cache)
    else:
        location = _own_data(spec, name, cache)
        name = conventions.folder_dataset
    plugin: type[Dataset] = registry.get("dataset", name)
    choice = Choice.of(
        "dataset", BaseSamples if shape and not spec.dataset else plugin, spec.preset
    )
    if shape:
        oblong = {"width": shape.width} if shape.width != shape.height else {}
        choice = choice.advised({"size": shape.height, "channels": shape.channels, **oblong})
    own = {key: value for key, value in spec.set.items() if key.split(".")[0] in ("dataset", name)}
    [choice] = assign([choice], own)
    return choice, choice.plugin(choice.options, location)


def _own_data(spec: Spec, name: str, cache: Path) -> Location:
    folder = Path(name).expanduser()
    if spec.comparisons is not None and (spec.dataset is None or not folder.is_dir()):
        problem = f"{name} is not a folder" if spec.dataset else "there is no --dataset"
        raise InputError(f"--comparisons goes with a folder of images, and {problem}.")
    if not folder.is_dir():
        if folder.name != name or folder.exists():
            raise InputError(f"--dataset {name} is not a folder.")
        raise unknown("dataset", name, installed().plugins["dataset"])
    if spec.comparisons is None and spec.reward is None:
        raise InputError(f"{name} is a folder: name its preferences with --comparisons FILE.")
    comparisons = spec.comparisons and spec.comparisons.expanduser().resolve()
    return Location(folder=folder.resolve(), cache=cache, comparisons=comparisons)


def find_goals(names: Sequence[str], attributes: Sequence[str]) -> tuple[Goal, ...]:
    goals = {f"not-{a}": Goal(f"not-{a}", a, True) for a in attributes}
    goals |= {a: Goal(a, a, False) for a in attributes}
    for name in names:
        if name not in goals:
            raise unknown("attribute", name.removeprefix("not-"), attributes)
    return tuple(goals[name] for name in names)

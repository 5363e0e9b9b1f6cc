"""`--base NAME:DATASET`: the base that ships for one dataset, on other pictures."""

from dataclasses import dataclass
from pathlib import Path

from garbench.core.errors import InputError
from garbench.core.images import Shape
from garbench.interfaces.base import Base
from garbench.planning.choice import Choice
from garbench.planning.registry import installed
from garbench.storage.files import read_tensors
from garbench.storage.formats import BASE
from garbench.storage.official import OfficialTasks


@dataclass(frozen=True)
class BorrowedBase:
    choice: Choice[Base]
    """With every option as it was trained."""
    file: Path
    shape: Shape


def borrowed_base(text: str | None) -> BorrowedBase | None:
    """None if the text names no dataset, or the base reads what follows the colon itself."""
    name, _, dataset = (text or "").partition(":")
    if not dataset:
        return None
    plugin: type[Base] = installed().get("base", name)
    found = {n: OfficialTasks.of(each, name) for n, each in installed().plugins["dataset"].items()}
    files = {n: tasks.base_file for n, tasks in found.items() if tasks}
    if not files:
        return None
    if dataset not in files:
        raise InputError(f"{name} ships for {', '.join(sorted(files))}, and not for {dataset!r}.")
    facts = read_tensors(files[dataset], BASE)[1]
    trained = Choice("base", plugin, facts["base"]["options"]).values
    return BorrowedBase(Choice("base", plugin, trained), files[dataset], Shape(*facts["shape"]))

"""The files of one training run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor

from garbench.errors import warn
from garbench.interfaces.method import Method
from garbench.results import Point
from garbench.storage.files import DamagedFileError, read_tensors, write_tensors
from garbench.training.state import restore, snapshot

WEIGHTS = "weights.safetensors"
CHECKPOINTS = "checkpoint-*.safetensors"
KEPT = 2  # so that a damaged checkpoint loses only the steps since the one before

CURVE = "curve/"  # begins the names of a history's points that a metric measured


@dataclass
class Journal:
    """What a run has recorded so far. It is stored with the weights."""

    seconds: float = 0.0
    history: list[Point] = field(default_factory=list)
    sampling_cost: float = 1
    provenance: dict[str, Any] = field(default_factory=dict)
    yardstick: str = ""
    """The key of the yardstick that measured the history's metric curves."""

    @classmethod
    def read(cls, facts: dict[str, Any]) -> "Journal":
        stored = facts["journal"]
        return cls(**{**stored, "history": [Point(*point) for point in stored["history"]]})

    def hand_to(self, yardstick: str) -> None:
        """One training can serve several boards, but one judge's curves are not another's."""
        if self.yardstick not in ("", yardstick):
            self.history = [point for point in self.history if not point.name.startswith(CURVE)]
        self.yardstick = yardstick


def save_checkpoint(folder: Path, method: Method, journal: Journal) -> Path | None:
    """Returns the file, or `None` if it could not be written; training goes on either way."""
    path = folder / CHECKPOINTS.replace("*", f"{method.updates:09d}")
    try:
        write_tensors(path, snapshot(method), updates=method.updates, journal=vars(journal))
    except OSError as error:
        warn(f"Could not write a checkpoint in {folder} ({error.strerror}). Training goes on.")
        return None
    drop_superseded(path)
    return path


def drop_superseded(written: Path) -> None:
    """Delete the checkpoints that a newly written file makes needless."""
    stored = sorted(written.parent.glob(CHECKPOINTS))
    for old in stored if written.name == WEIGHTS else stored[:-KEPT]:
        old.unlink()


def saved_updates(folder: Path) -> int:
    """The step of the newest checkpoint, by its name."""
    return max((int(p.stem.rpartition("-")[2]) for p in folder.glob(CHECKPOINTS)), default=0)


def resume(folder: Path, method: Method) -> Journal:
    """Load the newest sound checkpoint, if there is one."""
    for partial in folder.glob(".*.partial"):  # left by a process that was killed
        partial.unlink()
    for path in sorted(folder.glob(CHECKPOINTS), reverse=True):
        try:
            tensors, facts = read_tensors(path)
        except DamagedFileError:
            warn(f"The checkpoint {path} is damaged. Going back to an earlier step.")
            path.unlink()
            continue
        restore(method, tensors)
        method.updates = facts["updates"]
        return Journal.read(facts)
    return Journal()


def save_weights(folder: Path, method: Method, journal: Journal, /, **facts: Any) -> None:
    write_tensors(folder / WEIGHTS, method.state_dict(), journal=vars(journal), **facts)
    drop_superseded(folder / WEIGHTS)


def read_weights(folder: Path) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
    """A finished run's weights and facts."""
    try:
        return read_tensors(folder / WEIGHTS)
    except DamagedFileError:
        if (folder / WEIGHTS).exists():
            warn(f"The weights in {folder} are damaged.")
        return None

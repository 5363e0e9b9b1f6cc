"""The files of one training run."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from garbench.core.errors import warn
from garbench.core.state import restore, snapshot
from garbench.interfaces.method import Method
from garbench.storage import formats
from garbench.storage.files import DamagedFileError, Stored, read_facts, read_tensors, write_tensors
from garbench.storage.results import CURVE, Point
from garbench.storage.workspace import WEIGHTS

CHECKPOINTS = "checkpoint-*.safetensors"
KEPT = 2  # so that a damaged checkpoint loses only the steps since the one before


class Journal(BaseModel):
    """What a run has recorded so far. It is stored with the weights."""

    seconds: float = 0.0
    history: list[Point] = []
    sampling_cost: float = 1
    training_queries: int | None = None
    queries_per_sample: float = 0
    used_gradients: bool = False
    provenance: dict[str, Any] = {}
    measured_by: str = Field("", alias="yardstick")
    """The key of the evaluation setup that measured the history's metric curves."""

    def hand_to(self, setup: str) -> None:
        """One training can serve several boards, but one judge's curves are not another's."""
        if self.measured_by not in ("", setup):
            self.history = [point for point in self.history if not point.name.startswith(CURVE)]
        self.measured_by = setup


def save_checkpoint(folder: Path, method: Method, journal: Journal, /, **facts: Any) -> Path | None:
    """Returns the file, or `None` if it could not be written; training goes on either way."""
    path = folder / CHECKPOINTS.replace("*", f"{method.updates:09d}")
    try:
        facts |= {"updates": method.updates, "journal": journal.model_dump(by_alias=True)}
        write_tensors(path, formats.CHECKPOINT, snapshot(method), **facts)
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


def trained_with(folder: Path) -> dict[str, Any]:
    """The options of the weights or checkpoints there, if they say."""
    files = [
        (folder / WEIGHTS, formats.WEIGHTS),
        *((p, formats.CHECKPOINT) for p in folder.glob(CHECKPOINTS)),
    ]
    methods = (read_facts(*file).get("method") for file in files)
    return next((dict(method["options"]) for method in methods if method), {})


def resume(folder: Path, method: Method) -> Journal:
    """Load the newest sound checkpoint, if there is one."""
    for partial in folder.glob(".*.partial"):  # left by a process that was killed
        partial.unlink()
    for path in sorted(folder.glob(CHECKPOINTS), reverse=True):
        try:
            tensors, facts = read_tensors(path, formats.CHECKPOINT)
        except DamagedFileError:
            warn(f"The checkpoint {path} is damaged. Going back to an earlier step.")
            path.unlink()
            continue
        restore(method, tensors)
        method.updates = facts["updates"]
        return Journal(**facts["journal"])
    return Journal()


def save_weights(folder: Path, method: Method, journal: Journal, /, **facts: Any) -> None:
    facts["journal"] = journal.model_dump(by_alias=True)
    write_tensors(folder / WEIGHTS, formats.WEIGHTS, method.state_dict(), **facts)
    drop_superseded(folder / WEIGHTS)


def read_weights(folder: Path) -> Stored | None:
    """A finished run's weights and facts."""
    try:
        return read_tensors(folder / WEIGHTS, formats.WEIGHTS)
    except DamagedFileError:
        if (folder / WEIGHTS).exists():
            warn(f"The weights in {folder} are damaged.")
        return None

"""What a run in MLflow is to show, and the names under which MLflow keeps it."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from garbench.core.digest import digest
from garbench.core.errors import printable
from garbench.storage.results import Board, Point

if TYPE_CHECKING:
    from mlflow.entities import Run as Logged

KEY, KIND, JOB, BOARD = "garbench.key", "garbench.kind", "garbench.job", "garbench.board"
PARENT, NOTE = "mlflow.parentRunId", "mlflow.note.content"
ROW, RESULT_COPY = "row", "result.json"

Files = Mapping[str, bytes | Path]
Status = Literal["RUNNING", "FINISHED", "FAILED", "KILLED"]


@dataclass(frozen=True)
class Run:
    key: str
    kind: str
    name: str
    status: Status = "FINISHED"
    params: Mapping[str, Any] = field(default_factory=dict)
    tags: Mapping[str, Any] = field(default_factory=dict)
    """One that is `None` is taken off."""
    note: str | None = None
    values: Mapping[str, float] = field(default_factory=dict)
    step: int = 0
    """Of the values. MLflow shows a metric's value at its highest step."""
    curves: Sequence[Point] = ()
    board: Board | None = None
    """Its data is the run's dataset."""
    files: Callable[[], Files] | None = None
    """Called only if `stamp` has changed, or a file is lost."""
    stamp: object = None
    watched: tuple[float, float] | None = None
    """When its job began, and was last seen. No other run shows a duration."""


def key_of(run: "Logged") -> str | None:
    """A tag comes with the run, but anyone can delete it. Nobody can delete a parameter."""
    key: str | None = run.data.params.get(KEY) or run.data.tags.get(KEY)
    return key


def is_deleted(run: "Logged") -> bool:
    return bool(run.info.lifecycle_stage != "active")


def safe_key(name: str) -> str:
    """A name that MLflow accepts; one that had to change gets a hash, to stay distinct."""
    safe = re.sub(r"[^\w\-./ ]", "_", name)
    safe = "/".join(part.strip(".") or "_" for part in safe.split("/"))[:230]
    return name if safe == name else f"{safe}-{digest(name)[:6]}"


def as_text(value: object, limit: int = 5000) -> str:
    return (printable(value) if isinstance(value, str) else json.dumps(value))[:limit]

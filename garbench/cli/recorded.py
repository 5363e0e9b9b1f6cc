"""What the commands that read recorded results share."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from garbench.errors import InputError

if TYPE_CHECKING:
    from garbench.tracking.store import Store


class Shown(StrEnum):
    ALL = "all"
    GENERATED = "generated"
    NONE = "none"


Dataset = Annotated[str | None, Option(help="Only this dataset's boards.")]
Attr = Annotated[str | None, Option(help="Only this attribute's boards.")]
Preset = Annotated[str | None, Option(help="Only this preset's boards.")]
Images = Annotated[Shown, Option(help="The pictures to include. `generated` leaves out real ones.")]
UnusedDataDir = Annotated[str | None, Option("--data-dir", hidden=True)]
NOTHING_RECORDED = "No run is recorded yet. Start one with `garbench run`."


def open_store(workspace: Path | None) -> "Store":
    from garbench.storage.workspace import Workspace
    from garbench.tracking.connection import server_uri
    from garbench.tracking.store import Store

    return Store(Workspace.open(workspace, create=server_uri() is not None))


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}.") from error

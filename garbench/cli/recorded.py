"""What the commands that read recorded results share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from garbench.storage.workspace import Workspace


class Shown(StrEnum):
    ALL = "all"
    GENERATED = "generated"
    NONE = "none"


Dataset = Annotated[str | None, Option(help="Only this dataset's boards.")]
Attr = Annotated[str | None, Option(help="Only this attribute's boards.")]
Preset = Annotated[str | None, Option(help="Only this preset's boards.")]
Images = Annotated[Shown, Option(help="The pictures to include. `generated` leaves out real ones.")]
NOTHING_RECORDED = "No run is recorded yet. Start one with `garbench run`."


def open_workspace(folder: Path | None) -> "Workspace":
    """It must exist, unless a server may hold the results."""
    from garbench.storage.workspace import Workspace
    from garbench.tracking.connection import server_uri

    return Workspace.open(folder, create=server_uri() is not None)

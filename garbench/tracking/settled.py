"""Notes what the workspace's MLflow is known to hold, since only opening it takes seconds.

A note lapses as soon as the database, an artifact or the record changes.
"""

from collections.abc import Iterable
from contextlib import suppress

from garbench.core.digest import digest
from garbench.core.version import __version__
from garbench.storage.files import write_bytes
from garbench.storage.workspace import ANY_KEY, Workspace
from garbench.tracking.connection import server_uri

NOTES = "mlflow-settled"


def state_of(workspace: Workspace) -> str | None:
    """None if that cannot be known, as of a server."""
    if server_uri():
        return None
    root = workspace.root
    patterns = (f"{workspace.database.name}*", f"results/{ANY_KEY}/*", f"artifacts/{ANY_KEY}/**/*")
    with suppress(OSError):
        stats = {str(path): path.stat() for each in patterns for path in root.glob(each)}
        return digest(__version__, {k: (v.st_size, v.st_mtime_ns) for k, v in stats.items()})
    return None


def held(workspace: Workspace) -> set[str]:
    """The digests of what was logged. Empty unless MLflow agrees with the record."""
    return notes if state_of(workspace) in (notes := _notes(workspace)) else set()


def is_settled(workspace: Workspace, *logged: object) -> bool:
    """Whether it agrees with the record, and these things were logged since either changed."""
    return bool(notes := held(workspace)) and notes >= set(map(digest, logged))


def note(workspace: Workspace, state: str | None, logged: Iterable[object]) -> None:
    """`state` is from before the two were compared, so that nobody's write slips between."""
    if state and state == state_of(workspace):
        earlier = notes if state in (notes := _notes(workspace)) else set()
        with suppress(OSError):
            lines = sorted({state, *earlier, *map(digest, logged)})
            write_bytes(workspace.cache / NOTES, "\n".join(lines).encode())


def _notes(workspace: Workspace) -> set[str]:
    with suppress(OSError, ValueError):
        return set((workspace.cache / NOTES).read_text("ascii").split())
    return set()

"""Which commands are at work in a workspace. Each holds a lock, which a killed one gives up."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from garbench.storage.files import lock_for, write_bytes
from garbench.storage.workspace import ANY_KEY, Workspace

_DOOR = "commands"  # held while one starts, and while `gc` works


@contextmanager
def at_work(workspace: Workspace, needs_room: bool = True) -> Iterator[None]:
    """`gc` removes no work meanwhile. On a full or read-only disk, this fails at once."""
    own = workspace.root / f".command-{uuid.uuid4().hex}.lock"
    with ExitStack() as stack:
        with lock_for(workspace.root / _DOOR):
            stack.callback(_discard, own)
            stack.enter_context(FileLock(own))
            write_bytes(probe := workspace.root / ".write-test", b"garbench" * needs_room)
            probe.unlink()
        yield


@contextmanager
def left_alone(workspace: Workspace) -> Iterator[bool]:
    """Whether no command is at work. None starts meanwhile."""
    with ExitStack() as stack:
        # A disk too full for this empty file lets no command start either.
        with suppress(OSError):
            stack.enter_context(lock_for(workspace.root / _DOOR))
        yield not any(map(_is_held, workspace.root.glob(f".command-{ANY_KEY * 2}.lock")))


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            pass
    except OSError:  # a timeout, or another user's lock
        return True
    _discard(path)
    return False


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()

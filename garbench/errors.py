"""How garbench tells a user that something is wrong."""

import difflib
import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

log = logging.getLogger("garbench")


class InputError(Exception):
    """Something the user can put right. The command line prints it and exits with status 2."""


def warn(message: str) -> None:
    """Tell the user, on standard error, of something that does not stop the work."""
    log.warning("%s", message)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Hold warnings back, so that they can be stored beside the values that they qualify."""
    messages: list[str] = []
    thread = threading.get_ident()

    def hold(record: logging.LogRecord) -> bool:
        if threading.get_ident() != thread:  # another thread's warning is about something else
            return True
        messages.append(record.getMessage())
        return False

    log.addFilter(hold)
    try:
        yield messages
    finally:
        log.removeFilter(hold)


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the nearest valid one."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0.4)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {what} {name!r}.{hint} Known: {', '.join(choices) or 'none'}.")


def describe(error: BaseException) -> str:
    """An exception in one line."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"

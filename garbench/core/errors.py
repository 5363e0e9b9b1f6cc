"""How garbench tells a user that something is wrong."""

import difflib
import errno
import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

log = logging.getLogger("garbench")
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)
_DATABASE_ERRORS = ("SQLITE_FULL", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_CANTOPEN")


class InputError(Exception):
    """Something the user can put right. The command line prints it and exits with status 2."""


class PluginError(Exception):
    """Stands for something that a plugin raised and that is no `Exception`, such as an exit."""


@contextmanager
def contained() -> Iterator[None]:
    """Lets `except Exception` catch whatever a plugin raises. Only Ctrl-C passes."""
    try:
        yield
    except (Exception, KeyboardInterrupt):
        raise
    except BaseException as error:
        raise PluginError(describe(error)) from error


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


def disk_fault(error: BaseException | None) -> str | None:
    """What a full or read-only disk refused, however deep a library has wrapped it."""
    while error and not isinstance(error, InputError):
        if isinstance(error, OSError) and error.errno in (*DISK_ERRORS, errno.EACCES, errno.EPERM):
            return printable(f"Cannot use {error.filename or 'the disk'}: {error.strerror}.")
        if getattr(error, "sqlite_errorname", "").startswith(_DATABASE_ERRORS):
            return f"Cannot write to the database: {error}."
        error = error.__cause__
    return None


def describe(error: BaseException) -> str:
    """An exception in one line."""
    if not isinstance(error, OSError) and (fault := disk_fault(error)):
        return fault
    text = ""
    with suppress(Exception):  # its own __str__ may fail
        text = printable(str(error))
    return (
        text if isinstance(error, InputError | PluginError) else f"{type(error).__name__}: {text}"
    )


def printable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which no page or database takes."""
    return text.encode(errors="backslashreplace").decode()


@contextmanager
def writing_to(path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror or error}.") from error

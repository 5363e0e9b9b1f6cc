"""Says what went wrong in a method, and on which of its lines."""

from collections.abc import Iterator
from contextlib import contextmanager

from garbench.core.errors import contained, describe
from garbench.interfaces.faults import find_fault


class BreachError(Exception):
    """A broken rule of the contract, with what to do about it."""


@contextmanager
def stage(doing: str, remedy: str = "") -> Iterator[None]:
    """Turn a crash into a breach that says when and where it happened."""
    try:
        with contained():
            yield
    except BreachError:
        raise
    except Exception as error:
        cause = " ".join(describe(error).split())
        raise BreachError(f"{doing} failed{place(error)}: {cause} {remedy}".strip()) from error


def place(error: BaseException | None = None) -> str:
    return f" {fault.place}" if (fault := find_fault(error)) else ""

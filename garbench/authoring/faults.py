"""Says what went wrong in a method, and on which of its lines."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from garbench.errors import describe
from garbench.interfaces.method import Method
from garbench.training.build import OnePerCondition


class BreachError(Exception):
    """A broken rule of the contract, with what to do about it."""


@contextmanager
def stage(doing: str, remedy: str = "") -> Iterator[None]:
    """Turn a crash into a breach that says when and where it happened."""
    try:
        yield
    except BreachError:
        raise
    except Exception as error:
        cause = " ".join(describe(error).split())
        raise BreachError(f"{doing} failed{place(error)}: {cause} {remedy}".strip()) from error


def place(error: BaseException | None = None) -> str:
    """The innermost line of a method's own: in a traceback, or else the one now running."""
    frames: Iterable[tuple[FrameType, int]] = traceback.walk_stack(None)
    if error:
        frames = reversed(list(traceback.walk_tb(error.__traceback__)))
    for frame, line in frames:
        owner, code = frame.f_locals.get("self"), frame.f_code
        inherited = frame.f_globals.get("__name__", "").startswith("torch.")
        if isinstance(owner, Method) and not (inherited or isinstance(owner, OnePerCondition)):
            return f" in {code.co_name}() at {Path(code.co_filename).name}:{line}"
    return ""

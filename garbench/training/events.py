"""What a running job reports."""

from collections.abc import Callable
from dataclasses import dataclass

from garbench.storage.results import Point


@dataclass(frozen=True)
class Progress:
    activity: str
    done: int = 0
    total: int | None = None


@dataclass(frozen=True)
class Curves:
    """The whole history so far, so that a listener who missed one loses nothing."""

    history: tuple[Point, ...]


@dataclass(frozen=True)
class Written:
    """A file in the job's folder is complete."""

    name: str


Event = Progress | Curves | Written
Listener = Callable[[Event], None]


class StopJob(Exception):  # noqa: N818 (a signal, like StopIteration)
    """A listener raises this to end its job early."""

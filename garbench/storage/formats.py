"""Each kind of stored file has a format number of its own.

Raise one only if an earlier garbench would misread the new files, and go on reading the old ones.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from garbench.core.errors import InputError, warn


class UnknownFormatError(InputError):
    """Unlike a damaged file, this one is never replaced."""


@contextmanager
def passing_over() -> Iterator[None]:
    """Around the work on one file of many: if its format is unknown, name it and go on."""
    try:
        yield
    except UnknownFormatError as error:
        warn(str(error))


class Format(NamedTuple):
    kind: str
    number: int

    def refuse_later(self, found: int, source: object) -> None:
        if found > self.number:
            raise UnknownFormatError(
                f"{source} has format {found}, and this garbench reads {self.kind} up to format "
                f"{self.number}. Upgrade garbench to open it."
            )


WORKSPACE = Format("workspaces", 1)
RESULT = Format("results", 1)
MEASUREMENT = Format("measurements", 1)
PREVIEWS = Format("previews", 1)
STUDY = Format("studies", 1)
TASK = Format("tasks", 1)
RANKER = Format("rankers", 1)
BASE = Format("bases", 1)
CHECKPOINT = Format("checkpoints", 1)
WEIGHTS = Format("weights", 1)
TENSOR = Format("scores, features and decoded images", 1)
EXPORTED_RESULTS = Format("exported results", 1)
EXPORTED_RANKERS = Format("exported rankers", 1)
SUITE = Format("suites", 1)

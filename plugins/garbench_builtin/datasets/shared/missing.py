"""The errors that every dataset gives when its files are absent or damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from garbench import Dataset, InputError


def missing_data(dataset: Dataset, what: str) -> InputError:
    """Say that `what`, such as a file's name, is absent, and how to get it."""
    return InputError(
        f"The dataset {dataset.name} needs {what} in {dataset.location.folder}. "
        f"Run `garbench data fetch {dataset.name}`, put the publisher's files there yourself, "
        "or name another data folder with --data-dir or GARBENCH_DATA."
    )


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except Exception as error:
        raise InputError(
            f"{path} is not the publisher's file, or is damaged ({error}). Fetch it again."
        ) from error

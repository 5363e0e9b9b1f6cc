"""The error that every dataset gives when its files are absent."""

from garbench import Dataset, InputError


def missing_data(dataset: Dataset, what: str) -> InputError:
    """Say that `what`, such as a file's name, is absent, and how to get it."""
    return InputError(
        f"The dataset {dataset.name} needs {what} in {dataset.location.folder}. "
        f"Run `garbench data fetch {dataset.name}`, put the publisher's files there yourself, "
        "or name another data folder with --data-dir or GARBENCH_DATA."
    )

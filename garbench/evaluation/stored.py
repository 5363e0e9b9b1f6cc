"""Measurements are stored one metric a file, so that a new metric recomputes nothing else."""

from contextlib import suppress
from pathlib import Path

from garbench.evaluation.evaluation import Samples, version_of
from garbench.results import Measurement
from garbench.storage.digest import digest
from garbench.storage.files import DamagedFileError, read_json, write_json


def measure_all(samples: Samples, origin: object, folder: Path) -> dict[str, Measurement]:
    """Every metric of the yardstick. `origin` identifies the weights or images measured."""
    measurements = {}
    for choice in samples.yardstick.metrics:
        key = digest(origin, samples.yardstick.key, samples.count, version_of(choice))
        path = folder / "measurements" / f"{choice.name}-{key}.json"
        try:
            found = Measurement(**read_json(path))
        except DamagedFileError:
            found = samples.measure(choice)
            if found.error is None:
                with suppress(OSError):  # on a full disk the value is still good
                    write_json(path, found.model_dump())
        measurements[choice.name] = found
    return measurements

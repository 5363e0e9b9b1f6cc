"""Measurements are stored one metric a file, so that a new metric recomputes nothing else."""

from contextlib import suppress
from pathlib import Path

from garbench.errors import InputError
from garbench.evaluation import portrait, thumbnails
from garbench.evaluation.evaluation import Samples, version_of
from garbench.results import Measurement, Portrait
from garbench.storage.code import fingerprint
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


def portraits_of(samples: Samples, origin: object, folder: Path) -> list[Portrait]:
    code = fingerprint(portrait, thumbnails, alone=True)
    key = digest(origin, samples.yardstick.key, samples.count, code)
    path = folder / "measurements" / f"portraits-{key}.json"
    with suppress(DamagedFileError):
        return [Portrait(**each) for each in read_json(path)["portraits"]]
    try:
        portraits = portrait.portray(samples)
    except InputError:  # the judge gave NaN, which its metrics have reported
        return []
    with suppress(OSError):
        write_json(path, {"portraits": [each.model_dump() for each in portraits]})
    return portraits

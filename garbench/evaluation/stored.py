"""Measurements are stored one metric a file, so that a new metric recomputes nothing else."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from garbench.core.digest import digest
from garbench.core.errors import InputError
from garbench.evaluation.preview import make_previews
from garbench.evaluation.samples import Samples, version_of
from garbench.evaluation.screening import screened
from garbench.storage.files import DamagedFileError, read_record, within, write_record
from garbench.storage.formats import MEASUREMENT, PREVIEWS
from garbench.storage.keys.versions import harness_code
from garbench.storage.results import Measurement, SamplePreview


class _Previews(BaseModel):
    portraits: list[SamplePreview]


def measure_all(samples: Samples, origin: object, folder: Path) -> dict[str, Measurement]:
    """Every metric of the setup. `origin` identifies the weights or images measured."""
    measurements = {}
    if samples.setup.base is not None:  # garbench 0.2 took them all, in the order of their draw
        origin = origin, "unchosen order"
    for choice in samples.setup.metrics:
        key = digest(origin, samples.setup.key, samples.count, version_of(choice))
        path = within(folder, "measurements", f"{choice.name}-{key}.json")
        try:
            found = read_record(path, MEASUREMENT, Measurement)
        except DamagedFileError:
            found = samples.measure(choice)
            if found.error is None:
                with suppress(OSError):  # on a full disk the value is still good
                    write_record(path, MEASUREMENT, found)
        others = {other.name for other in samples.setup.metrics} - {choice.name}
        if taken := others.intersection(found.values):
            error = f"its value {min(taken)} has another metric's name. Rename it."
            found = Measurement(version=found.version, error=error)
        measurements[choice.name] = found
    return measurements


def previews_of(samples: Samples, origin: object, folder: Path) -> list[SamplePreview]:
    key = digest(origin, samples.setup.key, samples.count, harness_code("previews"))
    path = within(folder, "measurements", f"portraits-{key}.json")
    stored: list[SamplePreview] = []
    with suppress(DamagedFileError):
        stored = read_record(path, PREVIEWS, _Previews).portraits
    try:
        previews = [screened(each, samples.setup.originals) for each in stored]
        previews = previews or make_previews(samples)
    except InputError:  # the judge gave NaN, which its metrics have reported
        return []
    if previews != stored:
        with suppress(OSError):
            write_record(path, PREVIEWS, _Previews(portraits=previews))
    return previews

"""`--drift`: scales what training changed until the run's own samples drift by that much."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from garbench.core.digest import digest
from garbench.core.errors import InputError
from garbench.evaluation.samples import Samples, SamplingError, version_of
from garbench.evaluation.scale_search import find_scale
from garbench.interfaces.method import Method
from garbench.storage.files import DamagedFileError, read_record, within, write_record
from garbench.storage.formats import MEASUREMENT
from garbench.storage.results import Aim, Result, ScalePoint
from garbench.storage.rules import reaches
from garbench.training.sampling import queries_per_sample
from garbench.training.stepping import DivergedError


class Scaling(BaseModel):
    """The scale that was found, and what a sample costs there."""

    aim: Aim
    sampling_cost: float
    queries_per_sample: float


def scaling_of(
    blank: Result, samples_at: Callable[[float], Samples], spare: float, origin: str, folder: Path
) -> Scaling:
    """Its samples may take `spare` queries. It is stored beside the measurements."""
    first = samples_at(1)
    versions = [version_of(m) for m in first.setup.metrics if m.name in _followed(blank)]
    key = digest(origin, first.setup.key, first.count, versions, blank.aim)
    path = within(folder, "measurements", f"scaling-{key}.json")
    with suppress(DamagedFileError):
        return read_record(path, MEASUREMENT, Scaling)
    found = _search(blank, samples_at, spare)
    with suppress(OSError):  # on a full disk the scale is still good
        write_record(path, MEASUREMENT, found)
    return found


def _search(blank: Result, samples_at: Callable[[float], Samples], spare: float) -> Scaling:
    assert blank.aim
    target, points, scale, shortfall = blank.aim.drift, list[ScalePoint](), 1.0, ""

    def method_at(scale: float) -> Method:
        loaded = samples_at(scale).method
        assert loaded
        return loaded()

    def drift_at(scale: float) -> float:
        samples = samples_at(scale)
        if spare < math.inf and samples.count * queries_per_sample(method_at(scale)) > spare:
            return math.inf
        try:
            values = _values(samples, _followed(blank))
        except SamplingError as error:
            if scale == 1 or not isinstance(error.__cause__, DivergedError):
                raise
            return math.inf
        drift, preference = (values.get(name) for name in _followed(blank))
        if drift is None:
            raise InputError(f"--drift needs its {blank.board.drift}, which has no value.")
        points.append(ScalePoint(scale, drift, preference))
        return drift

    method_at(1)  # so that a fault in building it is not taken for a missing hook
    if blank.learns_from != "nothing":
        try:
            method_at(0.5)
        except NotImplementedError:
            shortfall = "it cannot be scaled"
        else:
            scale = find_scale(drift_at, target)
            reached = next((p.drift for p in points if p.scale == scale), math.inf)
            shortfall = "no scale gives that drift" * (not reaches(reached, target))
    method = method_at(scale)
    return Scaling(
        aim=Aim(drift=target, scale=scale, shortfall=shortfall, points=sorted(points)),
        sampling_cost=method.sampling_cost,
        queries_per_sample=queries_per_sample(method),
    )


def _followed(blank: Result) -> tuple[str, str]:
    """The drift, which decides the scale, and the preference, which is only kept for the curve."""
    return blank.board.drift or "", blank.board.sort_by


def _values(samples: Samples, names: tuple[str, ...]) -> dict[str, float]:
    found = (samples.measure(each) for each in samples.setup.metrics if each.name in names)
    return {name: value for each in found for name, value in each.values.items()}

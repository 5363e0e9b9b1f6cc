"""What a user asked of `garbench tune`, beyond the task."""

from typing import Annotated

from pydantic import Field

from garbench.core import limits
from garbench.planning.spec import Names, Request, assignments


class Tuning(Request):
    trials: int = Field(20, ge=1, le=limits.TRIALS)
    """For each method, counting those that its study already has."""
    search: Names | None = None
    """Search only these options."""
    pareto: bool = False
    floor: Annotated[dict[str, float], assignments("METRIC=VALUE")] = {}
    """The worst value that a metric may have in the best trial."""
    prune: bool = True

"""What a user asked of `garbench tune`, beyond the task."""

from pydantic import Field, field_validator

from garbench.planning.spec import Names, Request


class Tuning(Request):
    trials: int = Field(20, ge=1)
    """For each method, counting those that its study already has."""
    search: Names | None = None
    """Search only these options."""
    pareto: bool = False
    floor: dict[str, float] = {}
    """The worst value that a metric may have in the best trial."""
    prune: bool = True

    @field_validator("floor", mode="before")
    @classmethod
    def _assignments(cls, value: object) -> object:
        if not isinstance(value, list | tuple):
            return value
        if not all("=" in str(item) for item in value):
            raise ValueError("write METRIC=VALUE")
        return {key.strip(): text.strip() for key, text in (item.split("=", 1) for item in value)}

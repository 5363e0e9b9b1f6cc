"""What a user asked for. `None` means the default."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)

from garbench.core import limits
from garbench.core.errors import InputError, unknown
from garbench.interfaces.plugin import Preset

Precision = Literal["float32", "tf32", "bf16"]


def _split(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return [value] if isinstance(value, int | type) else value


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise ValueError("it names nothing")
    return tuple(dict.fromkeys(values))


def assignments(form: str) -> BeforeValidator:
    """Reads a repeated flag of the form KEY=VALUE as a mapping."""

    def read(value: object) -> object:
        if not isinstance(value, list | tuple):
            return value
        if not all("=" in str(item) for item in value):
            raise ValueError(f"write {form}")
        return {key.strip(): text.strip() for key, text in (item.split("=", 1) for item in value)}

    return BeforeValidator(read)


Seed = Annotated[int, Field(ge=0, le=limits.SEED)]
COMMAS, _DISTINCT = BeforeValidator(_split), AfterValidator(_distinct)
Names = Annotated[tuple[str, ...], COMMAS, _DISTINCT]


class Request(BaseModel):
    """Settings that come from flags, a suite file or keyword arguments."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, **values: Any) -> Self:
        """Build it from a user's values, leaving out those that are `None`."""
        return cls.read(values, spell=lambda name: "--" + name.replace("_", "-"))

    @classmethod
    def read(cls, values: Mapping[str, Any], spell: Callable[[str], str]) -> Self:
        """Like `parse`, with `spell` giving a setting's name as the user wrote it."""
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                raise unknown("setting", name, cls.model_fields) from None
            if problem["type"] == "literal_error":
                valid = get_args(cls.model_fields[name].annotation)
                raise unknown(name, str(problem["input"]), valid) from None
            cause = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"Bad {spell(name)} {values[name]!r:.200}: {cause}.") from None


class Spec(Request):
    """One task, and the methods and seeds to run on it."""

    methods: Annotated[tuple[str | type, ...], COMMAS, _DISTINCT] | None = None
    benchmark: str | None = None
    dataset: Annotated[str, BeforeValidator(str)] | None = None
    comparisons: Path | None = None
    attr: Names | None = None
    conditional: bool = False
    preset: Preset = "quick"
    seeds: Annotated[tuple[Seed, ...], Field(max_length=limits.SEEDS), COMMAS, _DISTINCT] = (0,)
    steps: int | None = Field(None, ge=1, le=limits.STEPS)
    samples: int | None = Field(None, ge=10, le=limits.SAMPLES)
    batch_size: int | None = Field(None, ge=2, le=limits.BATCH_SIZE)
    ema: float | None = Field(None, ge=0, lt=1)
    preferred_fraction: float | None = Field(None, gt=0, le=1)
    set: Annotated[dict[str, Any], assignments("NAME.OPTION=VALUE")] = {}
    """Plugin options, keyed like `garnet.d`."""
    base: str | None = None
    reward: str | None = None
    prompts: Path | None = None
    test_prompts: Path | None = None
    queries: int | None = Field(None, ge=0, le=limits.QUERIES)
    votes: int | None = Field(None, ge=1, le=limits.QUERIES)
    """Methods get so many of the collected comparisons. Each seed has its own draw of them."""
    preferences: str | None = None
    backbone: str | None = None
    proxy: str | None = None
    judge: str | None = None
    encoder: str | None = None
    metrics: Names | None = None
    target_shares: Annotated[tuple[Annotated[float, Field(ge=0)], ...], COMMAS] | None = None
    precision: Precision = "float32"
    tuned: bool = False
    """Use each method's best options from its study."""
    trials: int | None = Field(None, ge=0, le=limits.TRIALS)
    """The tuning trials behind options that are given by `set`, for the rows to record."""
    drift: float | None = Field(None, gt=0)
    """Scale each trained run so that it drifts so many nats from the base."""

    @field_validator("target_shares")
    @classmethod
    def _sum_to_one(cls, shares: tuple[float, ...]) -> tuple[float, ...]:
        if len(shares) > limits.CLASSES:
            raise ValueError(f"the limit is {limits.CLASSES:,} classes")
        if abs(sum(shares) - 1) > 0.011:  # leaves room for rounding, as in 0.33,0.33,0.33
            raise ValueError(f"the shares sum to {sum(shares):g}, not 1")
        return tuple(share / sum(shares) for share in shares)


class Resources(Request):
    """Where and how jobs run. None of it changes a job's key."""

    device: str = "auto"
    threads: int | None = Field(None, ge=1, le=limits.WORKERS)
    """CPU threads for each job."""
    capture: bool = False
    """Replay steps from CUDA graphs."""
    jobs: int | None = Field(None, ge=1, le=limits.WORKERS)
    """How many run at once: by default as many as fit, but from Python one on this machine."""
    ray: str | None = Field(None, min_length=1)
    """The address of a Ray cluster to run them on."""

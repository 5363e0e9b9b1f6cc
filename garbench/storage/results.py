"""What a job leaves behind. These records are stored: add fields with defaults, never rename."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from garbench.core import limits
from garbench.core.digest import digest
from garbench.core.direction import Direction
from garbench.core.paths import without_folders
from garbench.storage.rules import reaches, with_budget
from garbench.storage.workspace import GRID, PLAIN_KEY

CURVE = "curve/"  # begins the names of a history's points that a metric measured
CHECKED = CURVE + "flagged"  # 1 where the samples failed a check, and so were not measured
REAL = "real"
BASE_SAMPLES = "base-samples"  # the dataset of a board that has none
GIVEN = "none"  # the unit of a reward's report: it is what is preferred, and so is never wrong
TRUSTED_ACCURACY = 0.65
TRUSTED_PAIRS = 100  # held out; fewer leave an accuracy uncertain by more than ±10 points

Key = Annotated[str, Field(pattern=PLAIN_KEY)]
Steps = Annotated[int, Field(ge=0, le=limits.STEPS)]
Samples = Annotated[int, Field(ge=0, le=limits.SAMPLES)]


class Point(NamedTuple):
    """One value on a loss or metric curve."""

    name: str
    step: Steps
    value: float


class RankerReport(BaseModel):
    name: str
    weights: str
    accuracy: float | None
    tested_on: int
    unit: str

    @property
    def summary(self) -> str:
        if self.unit == GIVEN:
            return "a given reward"
        if self.accuracy is None:
            return f"untested, with no held-out {self.unit}"
        return f"{self.accuracy:.1%} right on {self.tested_on:,} held-out {self.unit}"

    def doubts(self, role: str, attribute: str) -> list[str]:
        doubt = f"The {role} for {attribute!r} is {self.summary}: do not trust its scores."
        return [doubt] * (self.unit != GIVEN and (self.accuracy or 0) < TRUSTED_ACCURACY)


def too_few_pairs(attribute: str, held_out: int) -> list[str]:
    doubt = (
        f"Too few comparisons for a trustworthy judge of {attribute!r}: {held_out} are held out "
        f"to test it, and it takes {TRUSTED_PAIRS}."
    )
    return [doubt] * (held_out < TRUSTED_PAIRS)


class Board(BaseModel):
    """The terms of a comparison. Results share a table only if their boards have the same key."""

    key: Key
    dataset: str
    attr: str
    conditional: bool
    preset: str
    precision: str
    steps: Steps
    batch_size: int
    ema: float
    preferred_fraction: float | None = None
    samples: Samples
    classes: int | None = Field(ge=0, le=limits.CLASSES)
    target_shares: tuple[float, ...] | None
    preferences: str
    backbone: str
    encoder: str
    reference: str
    rankers: dict[str, RankerReport]
    """By role; with several attributes, as in "judge/open"."""
    sort_by: str
    quality: str
    """The metric that preference is traded against."""
    facts: dict[str, Any]
    options: dict[str, dict[str, Any]]
    """Each shared plugin's name and options, by role."""
    official: int | None = None
    """The version of the official task that it is the board of."""
    base: str | None = None
    """Its name, and a hash of its weights."""
    drift: str | None = None
    """The metric of the distance from that base."""
    queries: int | None = Field(None, ge=0, le=limits.QUERIES)
    """Each method's limit."""
    votes: int | None = Field(None, ge=1, le=limits.QUERIES)
    """The comparisons that methods got. Each seed has its own draw of them, and its own proxy."""
    prompts: str | None = None
    """What its samples are drawn for, as in "64 unseen prompts"."""
    doubts: list[str] = []
    """Why its numbers may mislead, in whole sentences. Every view shows them."""

    @model_validator(mode="after")
    def _with_doubts(self) -> Self:
        """A board that was stored without any gets those that follow from its judges' reports."""
        for name, report in () if "doubts" in self.model_fields_set else self.rankers.items():
            role, _, attribute = name.partition("/")
            if role == "judge":
                attribute = attribute or self.attr.removeprefix("not-")
                few = too_few_pairs(attribute, report.tested_on) * (report.unit == "pairs")
                self.doubts = [*self.doubts, *few, *report.doubts(role, attribute)]
        return self

    @property
    def base_name(self) -> str | None:
        return self.base and self.base.rpartition(" ")[0]

    @property
    def self_judged(self) -> bool:
        proxy, judge = self.rankers.get("proxy"), self.rankers.get("judge")
        return bool(proxy and proxy.unit == GIVEN and proxy == judge)

    @property
    def title(self) -> str:
        attr = f"{self.attr} (conditional)" if self.conditional else self.attr
        official = f" · official v{self.official}" if self.official else ""
        base = f" · on {self.base_name}" if self.base else ""
        judged = " · the reward judges itself" * self.self_judged
        votes = f" · {self.votes:,} votes" if self.votes else ""
        prompts = f" · {self.prompts}" if self.prompts else ""
        return f"{self.dataset} · {attr} · {self.preset}{base}{votes}{prompts}{judged}{official}"


class Measurement(BaseModel):
    """What one metric found."""

    version: str
    """A hash of the metric's version and options. Values of different versions are not compared."""
    edition: float = 0
    """The metric's declared version, if that is a number. It tells the newer of two."""
    values: dict[str, float] = {}
    directions: dict[str, Direction] = {}
    """For the values that are columns of a board."""
    flags: list[str] = []
    warnings: list[str] = []
    error: str | None = None


class Thumbnails(BaseModel):
    """A few images, tiled in rows."""

    jpeg: str = Field(pattern=r"^[A-Za-z0-9+/]+=*$")
    """In base64."""
    count: int = Field(ge=1, le=1024)
    columns: int = Field(ge=1, le=1024)
    copies: list[int] | None = None
    """Which of them copy a real picture; `None` if they were not compared with any."""


class SamplePreview(BaseModel):
    """What a report draws of one condition's samples. An export may leave the pictures out."""

    condition: str = ""
    scores: dict[str, list[float]]
    """The judge's, of some samples, for each attribute, in the units of `ms`."""
    samples: Thumbnails | None = None
    """The first of those samples, unpicked."""
    prompts: list[str] = []
    """Of each of those pictures."""
    axis: Thumbnails | None = None
    """Samples at even quantiles of the score."""
    axis_scores: list[float] = []
    neighbours: Thumbnails | None = None
    """In each row a sample, then its nearest training images."""


class Tally(BaseModel):
    """People's votes on a run's samples, in one blind test against one opponent."""

    against: str
    """A run's key, or `REAL`."""
    attr: str
    question: str = ""
    source: str = ""
    """Stands for the workspace that counted them; where there is no question, for their file."""
    first_ballot: str = ""
    """By which they are known again after their file is moved or copied."""
    won: Samples = 0
    lost: Samples = 0
    tied: Samples = 0
    judge_agreed: Samples = 0


class ScalePoint(NamedTuple):
    """What was measured of a run at one scale."""

    scale: float
    drift: float
    preference: float | None


class Aim(BaseModel):
    """What `--drift` found for a run."""

    drift: float = Field(gt=0)
    shortfall: str = ""
    """Why it does not have that drift, if it does not."""
    scale: float | None = Field(None, gt=0)
    """Of what training changed. garbench 0.2 had none, and searched for a strength."""
    points: list[ScalePoint] = []


class Result(BaseModel):
    """One method and seed, or one fixed set of images, on one board."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    key: Key
    """Names the job's folder in the workspace."""
    board: Board
    kind: Literal["method", "reference", "external"] = "method"
    method: str
    variant: str = ""
    options: dict[str, Any] = {}
    unkeyed: list[str] = []
    """Options that were at their defaults, and so tell it apart from no run that lacks them."""
    version: str | None = None
    code: str = ""
    package: str = ""
    trials: int = Field(0, ge=0, le=limits.TRIALS)
    seed: int | None = Field(None, ge=-limits.SEED, le=limits.SEED)
    own_network: bool = False
    replays_data: bool = False
    sampling_cost: float = 1
    cost_over_base: float | None = None
    """What a sample costs, as a multiple of one from the base."""
    queries: int | None = Field(None, ge=0, le=limits.QUERIES)
    """Images that it had the proxy score, in training and in drawing its samples."""
    learns_from: str = ""
    strength: str = ""
    """The option that a sweep varies."""
    aim: Aim | None = None
    samples: Samples = 0
    seconds: float | None = None
    """Spent in the method's steps."""
    error: str | None = None
    """Why training or sampling failed."""
    measurements: dict[str, Measurement] = {}
    predicted_shares: dict[str, list[float]] = {}
    previews: list[SamplePreview] = Field([], alias="portraits")
    history: list[Point] = []
    provenance: dict[str, Any] = {}
    people: list[Tally] = []

    @property
    def subject(self) -> tuple[str, str]:
        """What one file of the record, and one run in MLflow, stands for."""
        return self.board.key, digest(self.key, self.trials, *filter(None, [self.scaled_to]))

    @property
    def scaled_to(self) -> float | None:
        """The drift that it was scaled for. One training makes another row at each."""
        return self.aim.drift if self.aim and self.aim.scale else None

    @property
    def scale(self) -> float:
        return (self.aim and self.aim.scale) or 1

    @property
    def misses_aim(self) -> bool:
        found = self.values.get(self.board.drift or "")
        if not self.aim or found is None or self.learns_from == "nothing":
            return False
        return not reaches(found, self.aim.drift)

    @property
    def grid(self) -> str:
        """The file of its samples, in the job's folder."""
        return GRID if self.scale == 1 else f"scaled-{self.scale:g}-{GRID}"

    @property
    def row_key(self) -> str:
        """What the seeds of one row share."""
        named = without_folders(self.options)  # as in an export, whose seeds may join it
        options = sorted(o for o in named.items() if o[0] not in self.unkeyed)
        return repr((self.kind, self.method, options, self.trials, self.code, self.scaled_to))

    @property
    def label(self) -> str:
        name = f"{self.method} {'(tuned)' if self.trials else self.variant}".strip()
        return name if self.seed is None else f"{name} seed {self.seed}"

    @property
    def values(self) -> dict[str, float]:
        measured = {k: v for found in self.measurements.values() for k, v in found.values.items()}
        return with_budget(measured, self.board.drift)

    @property
    def flags(self) -> list[str]:
        if self.kind == "reference":
            return []
        return sorted({flag for found in self.measurements.values() for flag in found.flags})

    @property
    def warnings(self) -> list[str]:
        return [*dict.fromkeys(text for m in self.measurements.values() for text in m.warnings)]

    @property
    def problems(self) -> list[str]:
        failed = [f"{name}: {m.error}" for name, m in self.measurements.items() if m.error]
        return [self.error] if self.error else failed

    def shown_history(self, flagged: bool = False) -> list[Point]:
        """Without the curves of a flagged run, if they are from before points were checked."""
        if not (flagged or self.flags) or any(point.name == CHECKED for point in self.history):
            return self.history
        return [point for point in self.history if not point.name.startswith(CURVE)]

    def on_top_of(self, earlier: "Result | None") -> "Result":
        """With the metrics that only an earlier record of the same job has."""
        if earlier is None or earlier.error or self.error:
            return self
        kept = {name: found for name, found in earlier.measurements.items() if not found.error}
        return self.model_copy(update={"measurements": kept | self.measurements})
